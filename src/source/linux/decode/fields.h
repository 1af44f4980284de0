// The schemas of Linux events, and the making of their payloads. All of them share one list of
// fields, of which each event has a few.
#pragma once

#include "base/buf.h"
#include "event/schema.h"

// In the order in which they are shown.
enum st_linux_field {
	ST_F_SYSCALL,
	ST_F_GIVEN,
	ST_F_ARGV,
	ST_F_KEY,
	ST_F_VALUE,
	ST_F_PROTOCOL,
	ST_F_INTERFACE,
	ST_F_METHOD,
	ST_F_DESTINATION,
	ST_F_OBJECT,
	ST_F_TO,
	ST_F_TARGET,
	ST_F_SOURCE,
	ST_F_NAME,
	ST_F_RECORD_TYPE,
	ST_F_ANSWERS,
	ST_F_ID,
	ST_F_STATUS,
	ST_F_ONE_WAY,
	ST_F_CONNECTION,
	ST_F_COMMAND,
	ST_F_LOCK,
	ST_F_FLOCK,
	ST_F_REQUEST,
	ST_F_ADVICE,
	ST_F_HOW,
	ST_F_BACKLOG,
	ST_F_ADDRESS,
	ST_F_BASE,
	ST_F_OFFSET,
	ST_F_SIZE,
	ST_F_PEEKED,
	ST_F_LENGTH,
	ST_F_PROTECTION,
	ST_F_OPEN_FLAGS,
	ST_F_MAP_FLAGS,
	ST_F_MESSAGE_FLAGS,
	ST_F_UNLINK_FLAGS,
	ST_F_RENAME_FLAGS,
	ST_F_CLOSE_FLAGS,
	ST_F_ALLOCATE_FLAGS,
	ST_F_ACCESS,
	ST_F_MODE,
	ST_F_OWNER,
	ST_F_GROUP,
	ST_F_FD,
	ST_F_LAST_FD,
	ST_F_PPID,
	ST_F_UID,
	ST_F_CWD,
	ST_F_EXIT_CODE,
	ST_F_SIGNAL,
	ST_F_SENDER,
	ST_F_CORE_DUMPED,
	ST_F_DELETED,
	ST_F_TRUNCATED,
	ST_LINUX_FIELDS,
};

enum st_linux_event {
	ST_E_PROCESS_START,
	ST_E_PROCESS_EXEC,
	ST_E_PROCESS_SIGNAL,
	ST_E_PROCESS_STOP,
	ST_E_CALL_FAILED,
	ST_E_THREAD_START,
	ST_E_THREAD_STOP,
	ST_E_FILE_OPEN,
	ST_E_FILE_CREATE,
	ST_E_FILE_READ,
	ST_E_FILE_WRITE,
	ST_E_FILE_CLOSE,
	ST_E_FILE_FLUSH,
	ST_E_FILE_QUERY,
	ST_E_FILE_SET,
	ST_E_FILE_DELETE,
	ST_E_FILE_RENAME,
	ST_E_FILE_LIST,
	ST_E_FILE_CONTROL,
	ST_E_FILE_MAP,
	ST_E_FILE_LOCK,
	ST_E_FILE_CONNECT,
	ST_E_FILE_ACCEPT,
	ST_E_IMAGE_LOAD,
	ST_E_IMAGE_UNLOAD,
	ST_E_TCP_BIND,
	ST_E_TCP_LISTEN,
	ST_E_TCP_CONNECT,
	ST_E_TCP_ACCEPT,
	ST_E_TCP_SEND,
	ST_E_TCP_RECV,
	ST_E_TCP_RETRANSMIT,
	ST_E_TCP_DISCONNECT,
	ST_E_UDP_BIND,
	ST_E_UDP_SEND,
	ST_E_UDP_RECV,
	ST_E_DNS_QUERY,
	ST_E_DNS_ANSWER,
	ST_E_CLIENT_CALL_START,
	ST_E_CLIENT_CALL_END,
	ST_E_SERVER_CALL_START,
	ST_E_SERVER_CALL_END,
	ST_E_REGISTRY_OPEN,
	ST_E_REGISTRY_QUERY,
	ST_E_REGISTRY_SET,
	ST_E_REGISTRY_LIST,
	ST_E_REGISTRY_DELETE,
	ST_LINUX_EVENTS,
};

extern const struct st_schema st_linux_schemas[ST_LINUX_EVENTS];

// Fields may be set in any order. Text is borrowed until the payload is packed.
struct st_fields {
	uint64_t present;
	union {
		uint64_t number;
		struct st_str text; // for an array, each element followed by a NUL
	} values[ST_LINUX_FIELDS];
};

static inline bool st_fields_has(const struct st_fields *fields, enum st_linux_field field)
{
	return fields->present >> field & 1;
}

static inline void st_fields_unset(struct st_fields *fields, enum st_linux_field field)
{
	fields->present &= ~(UINT64_C(1) << field);
}

static inline void st_fields_number(struct st_fields *fields, enum st_linux_field field,
				    uint64_t number)
{
	fields->present |= UINT64_C(1) << field;
	fields->values[field].number = number;
}

// Empty text leaves the field out.
static inline void st_fields_text(struct st_fields *fields, enum st_linux_field field,
				  struct st_str text)
{
	fields->present |= (uint64_t)(text.size > 0) << field;
	fields->values[field].text = text;
}

// Replaces `payload`.
void st_fields_pack(const struct st_fields *fields, struct st_buf *payload);

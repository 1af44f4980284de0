#include "source/linux/decode/fields.h"

#include "source/linux/decode/constants.h"

// clang-format off
#define NUMBER(id, name, bits, ...) [ST_F_##id] = { ST_STR_INIT(name), .type = ST_TYPE_##bits, __VA_ARGS__ }
#define NAMED(id, name, names) NUMBER(id, name, U32, .map = &st_##names##_names)
#define FLAG(id, name) NUMBER(id, name, U8, .style = ST_STYLE_BOOLEAN)
#define TEXT(id, name, ...) NUMBER(id, name, TEXT, .length = { ST_EXTENT_PREFIXED, .value = 2 }, __VA_ARGS__)

static const struct st_field field_list[ST_LINUX_FIELDS] = {
	TEXT(SYSCALL, "syscall", .style = ST_STYLE_WORD, .role = ST_FIELD_OPERATION),
	TEXT(GIVEN, "given", .role = ST_FIELD_GIVEN_PATH),
	NUMBER(ARGV, "argv", TEXT, .count = { ST_EXTENT_PREFIXED, .value = 4 },
	       .style = ST_STYLE_COMMAND_LINE, .label = ST_STR_INIT("command line")),
	TEXT(KEY, "key"),
	TEXT(VALUE, "value"),
	TEXT(PROTOCOL, "protocol", .style = ST_STYLE_WORD),
	TEXT(INTERFACE, "interface"),
	TEXT(METHOD, "method"),
	TEXT(DESTINATION, "destination"),
	TEXT(OBJECT, "object"),
	TEXT(TO, "to", .role = ST_FIELD_NEW_PATH),
	TEXT(TARGET, "target"),
	TEXT(SOURCE, "source"),
	TEXT(NAME, "name"),
	TEXT(RECORD_TYPE, "type", .style = ST_STYLE_WORD),
	NUMBER(ANSWERS, "answers", TEXT, .count = { ST_EXTENT_PREFIXED, .value = 4 }, .role = ST_FIELD_ANSWERS),
	NUMBER(ID, "id", U32),
	NUMBER(STATUS, "status", U32),
	FLAG(ONE_WAY, "one_way"),
	TEXT(CONNECTION, "connection"),
	NAMED(COMMAND, "command", lock_command),
	NAMED(LOCK, "lock", lock_type),
	NAMED(FLOCK, "lock", flock),
	NUMBER(REQUEST, "request", U32, .style = ST_STYLE_HEX, .map = &st_ioctl_names),
	NAMED(ADVICE, "advice", advice),
	NAMED(HOW, "how", shutdown),
	NUMBER(BACKLOG, "backlog", I32),
	NUMBER(ADDRESS, "address", POINTER),
	NUMBER(BASE, "base", POINTER),
	NUMBER(OFFSET, "offset", I64),
	NUMBER(SIZE, "size", U32, .role = ST_FIELD_SIZE),
	NUMBER(PEEKED, "peeked", U32),
	NUMBER(LENGTH, "length", I64),
	NAMED(PROTECTION, "protection", protection),
	NAMED(OPEN_FLAGS, "flags", open),
	NAMED(MAP_FLAGS, "flags", map),
	NAMED(MESSAGE_FLAGS, "flags", message),
	NAMED(UNLINK_FLAGS, "flags", unlink),
	NAMED(RENAME_FLAGS, "flags", rename),
	NAMED(CLOSE_FLAGS, "flags", close),
	NAMED(ALLOCATE_FLAGS, "flags", allocate),
	NAMED(ACCESS, "access", access),
	NUMBER(MODE, "mode", U16, .style = ST_STYLE_OCTAL),
	NUMBER(OWNER, "owner", I32),
	NUMBER(GROUP, "group", I32),
	NUMBER(FD, "fd", I32),
	NUMBER(LAST_FD, "last_fd", U32),
	NUMBER(PPID, "ppid", U32, .role = ST_FIELD_PARENT),
	NUMBER(UID, "uid", U32),
	TEXT(CWD, "cwd"),
	NUMBER(EXIT_CODE, "exit_code", U8, .role = ST_FIELD_EXIT_CODE),
	NUMBER(SIGNAL, "signal", U8, .map = &st_signal_names, .role = ST_FIELD_SIGNAL),
	NUMBER(SENDER, "sender", U32),
	FLAG(CORE_DUMPED, "core_dumped"),
	FLAG(DELETED, "deleted"),
	FLAG(TRUNCATED, "truncated"),
};

#define BIT(field) (UINT64_C(1) << ST_F_##field)
// Where the event's name says enough, a line of text leaves out the system call.
#define TERSE BIT(SYSCALL)
#define IN_RPC_PATH (BIT(INTERFACE) | BIT(METHOD) | BIT(CONNECTION) | BIT(STATUS))
#define IN_KEY (TERSE | BIT(KEY) | BIT(GIVEN))
#define EVENT(id, title, by, meaning, quiet) [ST_E_##id] = { \
	ST_STR_INIT(title), .handler = ST_HANDLER_##by, .role = ST_ROLE_##meaning, .sparse = true, \
	.fields = field_list, .field_count = ST_LINUX_FIELDS, .quiet_fields = (quiet) }

const struct st_schema st_linux_schemas[ST_LINUX_EVENTS] = {
	EVENT(PROCESS_START, "Process/Start", PROCESS, PROCESS_START, BIT(UID) | BIT(CWD)),
	EVENT(PROCESS_EXEC, "Process/Exec", PROCESS, PROCESS_EXEC, TERSE | BIT(PPID)),
	EVENT(PROCESS_SIGNAL, "Process/Signal", PROCESS, OTHER, 0),
	EVENT(PROCESS_STOP, "Process/Stop", PROCESS, PROCESS_STOP, BIT(PPID) | BIT(UID)),
	EVENT(CALL_FAILED, "Process/CallFailed", PROCESS, OTHER, 0),
	EVENT(THREAD_START, "Thread/Start", PROCESS, OTHER, 0),
	EVENT(THREAD_STOP, "Thread/Stop", PROCESS, OTHER, 0),
	EVENT(FILE_OPEN, "FileIO/Open", FILE, LOOKUP, TERSE),
	EVENT(FILE_CREATE, "FileIO/Create", FILE, CREATE, 0),
	EVENT(FILE_READ, "FileIO/Read", FILE, INPUT, TERSE),
	EVENT(FILE_WRITE, "FileIO/Write", FILE, OUTPUT, TERSE),
	EVENT(FILE_CLOSE, "FileIO/Close", FILE, OTHER, TERSE),
	EVENT(FILE_FLUSH, "FileIO/Flush", FILE, OTHER, 0),
	EVENT(FILE_QUERY, "FileIO/QueryInfo", FILE, LOOKUP, 0),
	EVENT(FILE_SET, "FileIO/SetInfo", FILE, OTHER, 0),
	EVENT(FILE_DELETE, "FileIO/Delete", FILE, OTHER, 0),
	EVENT(FILE_RENAME, "FileIO/Rename", FILE, CREATE, TERSE),
	EVENT(FILE_LIST, "FileIO/DirEnum", FILE, OTHER, TERSE),
	EVENT(FILE_CONTROL, "FileIO/FSControl", FILE, OTHER, 0),
	EVENT(FILE_MAP, "FileIO/Map", FILE, OTHER, TERSE),
	EVENT(FILE_LOCK, "FileIO/Lock", FILE, OTHER, TERSE),
	EVENT(FILE_CONNECT, "FileIO/Connect", FILE, CONNECT, TERSE),
	EVENT(FILE_ACCEPT, "FileIO/Accept", FILE, OTHER, TERSE),
	EVENT(IMAGE_LOAD, "Image/Load", IMAGE, OTHER, 0),
	EVENT(IMAGE_UNLOAD, "Image/Unload", IMAGE, OTHER, 0),
	EVENT(TCP_BIND, "TcpIp/Bind", TCP, OTHER, TERSE),
	EVENT(TCP_LISTEN, "TcpIp/Listen", TCP, OTHER, TERSE),
	EVENT(TCP_CONNECT, "TcpIp/Connect", TCP, CONNECT, TERSE),
	EVENT(TCP_ACCEPT, "TcpIp/Accept", TCP, OTHER, TERSE),
	EVENT(TCP_SEND, "TcpIp/Send", TCP, OUTPUT, TERSE),
	EVENT(TCP_RECV, "TcpIp/Recv", TCP, INPUT, TERSE),
	EVENT(TCP_RETRANSMIT, "TcpIp/Retransmit", TCP, OTHER, 0),
	EVENT(TCP_DISCONNECT, "TcpIp/Disconnect", TCP, OTHER, 0),
	EVENT(UDP_BIND, "UdpIp/Bind", UDP, OTHER, 0),
	EVENT(UDP_SEND, "UdpIp/Send", UDP, OUTPUT, TERSE),
	EVENT(UDP_RECV, "UdpIp/Recv", UDP, INPUT, TERSE),
	EVENT(DNS_QUERY, "Dns/Query", UDP, OTHER, BIT(NAME)),
	EVENT(DNS_ANSWER, "Dns/Answer", UDP, NAME_RESOLVED, BIT(NAME) | BIT(CONNECTION)),
	EVENT(CLIENT_CALL_START, "RPC/ClientCallStart", RPC, CLIENT_CALL_START, IN_RPC_PATH),
	EVENT(CLIENT_CALL_END, "RPC/ClientCallEnd", RPC, CLIENT_CALL_END, IN_RPC_PATH),
	EVENT(SERVER_CALL_START, "RPC/ServerCallStart", RPC, SERVER_CALL_START, IN_RPC_PATH),
	EVENT(SERVER_CALL_END, "RPC/ServerCallEnd", RPC, SERVER_CALL_END, IN_RPC_PATH),
	EVENT(REGISTRY_OPEN, "Registry/Open", REGISTRY, LOOKUP, IN_KEY & ~TERSE),
	EVENT(REGISTRY_QUERY, "Registry/QueryValue", REGISTRY, OTHER, IN_KEY),
	EVENT(REGISTRY_SET, "Registry/SetValue", REGISTRY, OTHER, IN_KEY),
	EVENT(REGISTRY_LIST, "Registry/EnumerateKey", REGISTRY, OTHER, IN_KEY),
	EVENT(REGISTRY_DELETE, "Registry/Delete", REGISTRY, OTHER, IN_KEY),
};
// clang-format on

_Static_assert(ST_LINUX_FIELDS <= 64, "a sparse payload has one bit for each field");

// Stores all 8 bytes and keeps `size` of them, which saves a branch on the size.
static inline void add_number(struct st_buf *payload, uint64_t number, size_t size)
{
	char *end = st_buf_reserve(payload, sizeof number);
	if (end) {
		payload->size += size;
		memcpy(end, &number, sizeof number);
	}
}

static void add_strings(struct st_buf *payload, const struct st_field *field, struct st_str strings)
{
	uint64_t count = 0;
	for (struct st_str rest = strings; rest.size; count++)
		st_str_split(&rest, '\0');
	add_number(payload, count, field->count.value);
	st_buf_str(payload, strings);
	if (strings.data[strings.size - 1])
		st_buf_char(payload, '\0');
}

void st_fields_pack(const struct st_fields *fields, struct st_buf *payload)
{
	payload->size = 0;
	add_number(payload, fields->present, sizeof fields->present);
	for (uint64_t left = fields->present; left; left &= left - 1) {
		int index = __builtin_ctzll(left);
		const struct st_field *field = &field_list[index];
		if (field->type != ST_TYPE_TEXT) {
			add_number(payload, fields->values[index].number,
				   st_type_sizes[field->type]);
		} else if (field->count.kind) {
			add_strings(payload, field, fields->values[index].text);
		} else {
			add_number(payload, fields->values[index].text.size, field->length.value);
			st_buf_str(payload, fields->values[index].text);
		}
	}
}

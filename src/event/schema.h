// What the events of one kind share: their name, their meaning and the layout of their payload.
// Each source turns its own metadata into these; nothing after a source knows where one came from.
#pragma once

#include "base/error.h"

enum st_handler {
	ST_HANDLER_PROCESS = 1 << 0,
	ST_HANDLER_FILE = 1 << 1,
	ST_HANDLER_IMAGE = 1 << 2,
	ST_HANDLER_TCP = 1 << 3,
	ST_HANDLER_UDP = 1 << 4,
	ST_HANDLER_RPC = 1 << 5,
	ST_HANDLER_REGISTRY = 1 << 6,
};

// How a field is stored. Numbers are little-endian.
enum st_type {
	ST_TYPE_U8,
	ST_TYPE_U16,
	ST_TYPE_U32,
	ST_TYPE_U64,
	ST_TYPE_I8,
	ST_TYPE_I16,
	ST_TYPE_I32,
	ST_TYPE_I64,
	ST_TYPE_POINTER, // as wide as the event says
	ST_TYPE_F32,
	ST_TYPE_F64,
	ST_TYPE_GUID,
	ST_TYPE_TEXT,	// bytes, usually UTF-8
	ST_TYPE_TEXT16, // UTF-16
	ST_TYPE_BYTES,
	ST_TYPE_STRUCT,
};

// In bytes, for the types of fixed size.
extern const uint8_t st_type_sizes[ST_TYPE_GUID + 1];

// How a field is shown.
enum st_style {
	ST_STYLE_PLAIN,
	ST_STYLE_HEX,
	ST_STYLE_OCTAL,
	ST_STYLE_BOOLEAN,
	ST_STYLE_WORD,	       // text that needs no quotes in a line
	ST_STYLE_COMMAND_LINE, // an array of text, joined by spaces in a line
};

// Where the length of a string, or the number of an array's elements, comes from.
enum st_extent_kind {
	ST_EXTENT_NATURAL,  // text up to a NUL; a single value rather than an array
	ST_EXTENT_FIXED,    // `value`
	ST_EXTENT_FIELD,    // the earlier sibling with index `value`
	ST_EXTENT_OUTER,    // the earlier top-level field with index `value`
	ST_EXTENT_PREFIXED, // a number of `value` bytes that comes first
	ST_EXTENT_REST,	    // up to the end of the payload
};

struct st_extent {
	uint8_t kind;  // enum st_extent_kind
	bool in_bytes; // a length of UTF-16 text that counts bytes rather than characters
	uint16_t value;
};

struct st_name {
	uint64_t value;
	struct st_str name;
	uint64_t mask; // in a bit map: the bits that must equal `value`; 0 means those of `value`
};

// Names for a field's values or, in a bit map, for its bits.
struct st_value_map {
	const struct st_name *names;
	size_t count;
	bool bits;
};

// Fields that filters and summaries use, whatever a source calls them.
enum st_field_role {
	ST_FIELD_OTHER,
	ST_FIELD_SIZE,	     // bytes moved
	ST_FIELD_GIVEN_PATH, // the path as the program spelled it
	ST_FIELD_NEW_PATH,   // where a rename put the file
	ST_FIELD_PARENT,
	ST_FIELD_EXIT_CODE,
	ST_FIELD_SIGNAL,
	ST_FIELD_OPERATION, // the system call, or the handler
	ST_FIELD_KIND,
	ST_FIELD_ANSWERS, // what a name resolved to
	ST_FIELD_TOTAL_TIME,
	ST_FIELD_LONGEST_TIME,
	ST_FIELD_COUNT,
};

struct st_field {
	struct st_str name;
	struct st_str label; // replaces the name in a line of text
	uint8_t type;	     // enum st_type
	uint8_t style;	     // enum st_style
	uint8_t role;	     // enum st_field_role
	struct st_extent length, count;
	const struct st_value_map *map;
	const struct st_field *members;
	uint16_t member_count;
};

// What an event means to the summary.
enum st_role {
	ST_ROLE_OTHER,
	ST_ROLE_PROCESS_START,
	ST_ROLE_PROCESS_EXEC,
	ST_ROLE_PROCESS_STOP,
	ST_ROLE_LOOKUP, // finds a file by name
	ST_ROLE_CREATE, // makes a name
	ST_ROLE_CONNECT,
	ST_ROLE_INPUT, // the handler tells files, TCP and UDP apart
	ST_ROLE_OUTPUT,
	ST_ROLE_CLIENT_CALL_START,
	ST_ROLE_CLIENT_CALL_END,
	ST_ROLE_SERVER_CALL_START,
	ST_ROLE_SERVER_CALL_END,
	ST_ROLE_NAME_RESOLVED,
	ST_ROLE_INTERRUPT,
	ST_ROLE_DEFERRED_WORK,
	ST_ROLE_LOST,
};

struct st_schema {
	struct st_str name;
	struct st_str provider; // empty where the source has no providers
	uint32_t handler;	// enum st_handler
	uint8_t role;		// enum st_role
	// The payload starts with 8 bytes in which bit N says whether field N is there.
	bool sparse;
	uint16_t field_count;
	const struct st_field *fields;
	uint64_t quiet_fields; // by index, those that a line of text leaves out
};

// "Trace/Lost", whose payload is a 64-bit count.
extern const struct st_schema st_lost_schema;

// "process,file" to a set of enum st_handler. The process handler is always in it.
bool st_handlers_parse(const char *list, uint32_t *handlers, struct st_error *error);
struct st_buf;
void st_handlers_format(struct st_buf *out, uint32_t handlers);

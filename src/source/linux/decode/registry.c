// The settings that Linux keeps as keys: the kernel's, with their values, and configuration files,
// without their contents. Each such file event is followed by a Registry event.
#include "source/linux/decode/internal.h"

#define SYSCTL "/proc/sys/"
#define KEPT_FIELDS \
	(UINT64_C(1) << ST_F_SYSCALL | UINT64_C(1) << ST_F_GIVEN | UINT64_C(1) << ST_F_SIZE)

static const struct st_schema *const counterparts[ST_LINUX_EVENTS] = {
	[ST_E_FILE_OPEN] = ST_SCHEMA(REGISTRY_OPEN),
	[ST_E_FILE_CREATE] = ST_SCHEMA(REGISTRY_OPEN),
	[ST_E_FILE_QUERY] = ST_SCHEMA(REGISTRY_OPEN),
	[ST_E_FILE_READ] = ST_SCHEMA(REGISTRY_QUERY),
	[ST_E_FILE_WRITE] = ST_SCHEMA(REGISTRY_SET),
	[ST_E_FILE_RENAME] = ST_SCHEMA(REGISTRY_SET),
	[ST_E_FILE_LIST] = ST_SCHEMA(REGISTRY_LIST),
	[ST_E_FILE_DELETE] = ST_SCHEMA(REGISTRY_DELETE),
};

static bool is_within(struct st_str path, struct st_str folder)
{
	while (folder.size > 1 && folder.data[folder.size - 1] == '/')
		folder.size--;
	return folder.size > 1 && st_str_starts(path, folder) &&
	       (path.size == folder.size || path.data[folder.size] == '/');
}

static bool is_within_any(struct st_str path, const char *folders)
{
	for (struct st_str rest = st_str_of(folders); rest.size;)
		if (is_within(path, st_str_split(&rest, ':')))
			return true;
	return false;
}

// Anyone's ".config" counts, since the traced program's user need not be ours.
static bool is_setting(const struct st_decoder *decoder, struct st_str path)
{
	if (is_within_any(path, "/etc:/sys:" SYSCTL) || is_within_any(path, decoder->config_home) ||
	    is_within_any(path, decoder->config_folders))
		return true;
	for (struct st_str rest = st_str_starts(path, ST_STR("/")) ? path : ST_STR(""); rest.size;)
		if (st_str_equal(st_str_split(&rest, '/'), ST_STR(".config")))
			return true;
	return false;
}

// As sysctl writes it: slashes and dots change places.
static struct st_str key_of(struct st_buf *key, struct st_str path)
{
	if (!st_str_starts(path, ST_STR(SYSCTL)))
		return path;
	st_buf_set(key, st_str_from(path, strlen(SYSCTL)));
	for (char *each = key->data; each < key->data + key->size; each++)
		if (*each == '/' || *each == '.')
			*each ^= '/' ^ '.';
	return st_buf_view(key);
}

// The name under which the event concerns a setting: a link in /etc may lead anywhere.
static struct st_str setting_path(struct st_decoder *decoder, enum st_linux_event kind)
{
	const struct st_fields *fields = &decoder->fields;
	enum st_linux_field other = kind == ST_E_FILE_RENAME ? ST_F_TO : ST_F_GIVEN;
	struct st_str second =
		st_fields_has(fields, other) ? fields->values[other].text : ST_STR("");
	if (kind != ST_E_FILE_RENAME && is_setting(decoder, decoder->event.path))
		return decoder->event.path;
	return is_setting(decoder, second) ? second : ST_STR("");
}

// A read that finds the end, and an fstat, add nothing to what came before them.
static bool says_nothing_new(const struct st_call *call, enum st_linux_event kind)
{
	if (kind == ST_E_FILE_QUERY)
		return call->items[0].size == 0;
	return (kind == ST_E_FILE_READ || kind == ST_E_FILE_LIST) && !call->error &&
	       call->record->result == 0;
}

// For a refused vector we know nothing beyond what was copied.
static uint64_t offered_size(const struct st_call *call)
{
	if (!call->error)
		return (uint64_t)call->record->result;
	return call->row->plan.data.kind == ST_DATA_BUFFER ? call->record->args[2] : 0;
}

void st_registry_follow(struct st_decoder *decoder, const struct st_call *call,
			const struct st_schema *schema)
{
	enum st_linux_event kind = (enum st_linux_event)(schema - st_linux_schemas);
	struct st_fields *fields = &decoder->fields;
	struct st_str path = counterparts[kind] && !says_nothing_new(call, kind)
				     ? setting_path(decoder, kind)
				     : ST_STR("");
	if (path.size == 0)
		return;
	struct st_str value = call->data, key = key_of(&decoder->scratch, path);
	fields->present &= kind == ST_E_FILE_RENAME ? UINT64_C(1) << ST_F_SYSCALL : KEPT_FIELDS;
	if (key.data != path.data)
		st_fields_text(fields, ST_F_GIVEN, path);
	else if (st_fields_has(fields, ST_F_GIVEN) &&
		 st_str_equal(fields->values[ST_F_GIVEN].text, path))
		st_fields_unset(fields, ST_F_GIVEN);
	if (value.size && value.size < offered_size(call))
		st_fields_number(fields, ST_F_TRUNCATED, true);
	value.size -= value.size && value.data[value.size - 1] == '\n';
	st_fields_text(fields, ST_F_KEY, key);
	st_fields_text(fields, ST_F_VALUE, value);
	decoder->event.path = key;
	// The file event has told the summary of any failure already.
	decoder->event.repeats = decoder->handlers & ST_HANDLER_FILE;
	st_event_emit(decoder, counterparts[kind], call->record->head.time);
}

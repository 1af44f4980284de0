// System calls. The table says what each one shows; here is what each kind of operation adds.
#include "source/linux/decode/internal.h"

#include "base/cursor.h"

#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <sys/socket.h>
#include <sys/uio.h>

#define FIRST_64_BIT_COMMAND 12

// Flags that say nothing when none is set.
#define OPTIONAL(field) (UINT64_C(1) << ST_F_##field##_FLAGS)
static const uint64_t left_out_if_zero = OPTIONAL(MESSAGE) | OPTIONAL(UNLINK) | OPTIONAL(RENAME) |
					 OPTIONAL(CLOSE) | OPTIONAL(ALLOCATE);

static enum st_object_kind kind_of(const struct st_object *object)
{
	return object ? object->kind : ST_OBJECT_FILE;
}

static bool is_inet(const struct st_object *object)
{
	return kind_of(object) == ST_OBJECT_TCP || kind_of(object) == ST_OBJECT_UDP;
}

static struct st_str absolute_path(struct st_buf *out, const struct st_object *directory,
				   struct st_str given)
{
	if (!directory && !st_str_starts(given, ST_STR("/")))
		return given;
	if (given.size == 0)
		return st_object_name(directory);
	st_path_join(out, st_object_name(directory), given);
	return st_buf_view(out);
}

static void set_path(struct st_decoder *decoder, const struct st_object *directory,
		     struct st_str given)
{
	decoder->event.path = absolute_path(&decoder->path, directory, given);
	if (directory && directory->flags & ST_NAME_CUT && !st_str_starts(given, ST_STR("/")))
		st_fields_number(&decoder->fields, ST_F_TRUNCATED, true);
}

static void set_given(struct st_decoder *decoder, struct st_str given)
{
	if (!st_str_equal(given, decoder->event.path))
		st_fields_text(&decoder->fields, ST_F_GIVEN, given);
}

// Sets the path from an operand, and returns the object that the call was about, if it is open.
static const struct st_object *name_operand(struct st_decoder *decoder, const struct st_call *call,
					    int index)
{
	const struct st_operand_plan *plan = &call->row->plan.on[index];
	const struct st_object *object = call->operands[index];
	struct st_str given = plan->kind == ST_ON_FD ? ST_STR("") : call->items[index];
	const struct st_object *made = st_thread_object(call->thread, call->record->new_slot);
	if (made) {
		object = made;
		st_event_object(decoder, made);
	} else if (given.size) {
		set_path(decoder, object, given);
		object = NULL;
	} else if (plan->kind != ST_ON_FD &&
		   (call->error == ENOENT || call->record->head.flags & ST_CALL_UNREADABLE_0)) {
		return NULL; // the name was empty or unreadable, so the directory is not what was
			     // meant
	} else if (object) {
		st_event_object(decoder, object);
	} else if ((plan->kind == ST_ON_FD || plan->kind == ST_ON_DIRECTORY) &&
		   (call->record->call < ST_CALLS_URING ||
		    call->record->args[plan->arg] != ST_UNKNOWN)) {
		st_fields_number(&decoder->fields, ST_F_FD, call->record->args[plan->arg]);
	}
	if (given.size)
		set_given(decoder, given);
	return object;
}

static void show_open_how(struct st_fields *fields, struct st_str how)
{
	struct st_cursor in = { .rest = how };
	if (how.size) {
		st_fields_number(fields, ST_F_OPEN_FLAGS, st_cursor_le(&in, 8));
		st_fields_number(fields, ST_F_MODE, st_cursor_le(&in, 8));
	}
}

static void show_fields(struct st_decoder *decoder, const struct st_call *call)
{
	struct st_fields *fields = &decoder->fields;
	const uint64_t *args = call->record->args;
	for (size_t i = 0; i < ST_COUNT(call->row->shows) && call->row->shows[i].field; i++) {
		enum st_linux_field field = call->row->shows[i].field;
		uint8_t origin = call->row->shows[i].origin;
		if (origin == ST_FROM_SECOND_ITEM)
			st_fields_text(fields, field, call->items[1]);
		else if (origin == ST_FROM_SECOND_PATH)
			st_fields_text(fields, field,
				       absolute_path(&decoder->second_path, call->operands[1],
						     call->items[1]));
		else if (origin == ST_FROM_OPEN_HOW)
			show_open_how(fields, call->items[1]);
		else if (origin == ST_FROM_PAGES)
			st_fields_number(fields, field, args[ST_CALL_ARGS - 1] * 4096);
		else if (field == ST_F_FD && call->record->call >= ST_CALLS_URING &&
			 args[origin] == ST_UNKNOWN)
			continue; // a file registered with io_uring
		else if ((uint32_t)args[origin] || !(left_out_if_zero >> field & 1))
			st_fields_number(fields, field, args[origin]);
	}
}

static void begin_call(struct st_decoder *decoder, const struct st_call *call)
{
	st_event_begin(decoder, call->thread->process, call->thread->tid);
	if (call->error != ST_NO_RESULT) {
		st_event_result(decoder, call->error);
		decoder->event.duration = (int64_t)call->record->duration;
	}
	if (call->record->head.flags & ST_CALL_CUT)
		st_fields_number(&decoder->fields, ST_F_TRUNCATED, true);
}

// Makes all that the table can say about the call, and returns the object that it was about.
static const struct st_object *prepare(struct st_decoder *decoder, const struct st_call *call,
				       int operand)
{
	begin_call(decoder, call);
	if (call->error && call->error == call->row->routine_error)
		decoder->event.outcome = ST_OUTCOME_ROUTINE;
	st_fields_text(&decoder->fields, ST_F_SYSCALL, call->row->name);
	show_fields(decoder, call);
	return name_operand(decoder, call, operand);
}

static void emit(struct st_decoder *decoder, const struct st_call *call,
		 enum st_operation operation, const struct st_object *object)
{
	const struct st_schema *schema = st_call_schema(operation, kind_of(object));
	st_event_emit(decoder, schema, call->record->head.time);
	if (decoder->handlers & ST_HANDLER_REGISTRY && schema && kind_of(object) == ST_OBJECT_FILE)
		st_registry_follow(decoder, call, schema);
}

// io_uring can put a new file in a table of its own, and then there is no descriptor.
static void show_new_descriptor(struct st_decoder *decoder, const struct st_call *call)
{
	if (call->row->plan.sequel == ST_THEN_NEW_FD && !call->error &&
	    call->record->new_slot != ST_NO_SLOT)
		st_fields_number(&decoder->fields, ST_F_FD, (uint64_t)call->record->result);
}

static void decode_plain(struct st_decoder *decoder, const struct st_call *call)
{
	const struct st_object *object = prepare(decoder, call, 0);
	show_new_descriptor(decoder, call);
	emit(decoder, call, call->row->operation, object);
	if (call->row->operation == ST_DOES_ACCEPT && !call->error)
		st_streams_connected(decoder, call, object);
}

static void decode_open(struct st_decoder *decoder, const struct st_call *call)
{
	struct st_fields *fields = &decoder->fields;
	prepare(decoder, call, 0);
	uint64_t flags =
		st_fields_has(fields, ST_F_OPEN_FLAGS) ? fields->values[ST_F_OPEN_FLAGS].number : 0;
	bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
	if (!creates)
		st_fields_unset(fields, ST_F_MODE);
	show_new_descriptor(decoder, call);
	emit(decoder, call, creates ? ST_DOES_CREATE : ST_DOES_OPEN, NULL);
}

// Replaces the path with the address that the call was given. For IP, `keep_local` keeps the
// socket's own end before it.
static void apply_address(struct st_decoder *decoder, const struct st_call *call,
			  const struct st_object *socket, bool keep_local)
{
	struct st_buf *path = &decoder->path;
	if (is_inet(socket)) {
		st_buf_set(path, (struct st_str){ socket->name.data,
						  keep_local ? socket->local_size : 0 });
		st_buf_str(path, keep_local ? ST_STR(" -> ") : ST_STR(""));
		if (st_inet_address_format(path, call->items[1]))
			decoder->event.path = st_buf_view(path);
		return;
	}
	struct st_str name = st_unix_address(call->items[1], &decoder->scratch);
	if (name.size && name.data[0] == '@') {
		decoder->event.path = name;
	} else if (name.size) {
		set_path(decoder, call->operands[1], name);
		set_given(decoder, name);
	}
}

static bool is_told_to_append(const struct st_call *call)
{
	// A 32-bit program's arguments have moved up, to join the halves of the position.
	return call->row->may_append &&
	       call->record->args[st_call_is_32_bit(call->record->call) ? 4 : 5] & RWF_APPEND;
}

// With MSG_TRUNC, a read returns the size of the datagram and not of the buffer.
static uint64_t bytes_moved(const struct st_call *call)
{
	uint64_t result = (uint64_t)call->record->result;
	return call->row->plan.data.kind == ST_DATA_BUFFER ? ST_MIN(result, call->record->args[2])
							   : result;
}

static void emit_movement(struct st_decoder *decoder, const struct st_call *call, int operand,
			  enum st_operation direction)
{
	struct st_fields *fields = &decoder->fields;
	const struct st_operand_plan *plan = &call->row->plan.on[operand];
	const struct st_object *object = prepare(decoder, call, operand);
	if (call->items[1].size && object &&
	    (object->kind != ST_OBJECT_TCP || direction == ST_DOES_WRITE))
		apply_address(decoder, call, object, true);
	if (plan->position && call->record->args[plan->position_arg] != ST_UNKNOWN &&
	    !is_told_to_append(call))
		st_fields_number(fields, ST_F_OFFSET, call->record->args[plan->position_arg]);
	bool peeks = st_fields_has(fields, ST_F_MESSAGE_FLAGS) && direction == ST_DOES_READ &&
		     fields->values[ST_F_MESSAGE_FLAGS].number & MSG_PEEK;
	if (!call->error)
		st_fields_number(fields, peeks ? ST_F_PEEKED : ST_F_SIZE, bytes_moved(call));
	emit(decoder, call, direction, object);
	if (!peeks)
		st_streams_transfer(decoder, call, object, direction == ST_DOES_WRITE,
				    decoder->event.path);
}

static void decode_movement(struct st_decoder *decoder, const struct st_call *call)
{
	emit_movement(decoder, call, 0, call->row->operation);
}

static void decode_transfer(struct st_decoder *decoder, const struct st_call *call)
{
	emit_movement(decoder, call, 0, ST_DOES_READ);
	emit_movement(decoder, call, 1, ST_DOES_WRITE);
}

static void decode_vmsplice(struct st_decoder *decoder, const struct st_call *call)
{
	bool writes = call->operands[0] && call->operands[0]->flags & ST_NAME_WRITABLE;
	emit_movement(decoder, call, 0, writes ? ST_DOES_WRITE : ST_DOES_READ);
}

static void decode_close(struct st_decoder *decoder, const struct st_call *call)
{
	const struct st_object *object = call->operands[0];
	if (call->record->head.flags & ST_CALL_RELEASES)
		st_streams_closed(decoder, object, call->record->head.time);
	if (kind_of(object) == ST_OBJECT_TCP) {
		st_connect_forget(decoder, object->inode);
		if (!(call->record->head.flags & ST_CALL_DISCONNECTS))
			return;
	}
	decode_plain(decoder, call);
}

static void decode_list(struct st_decoder *decoder, const struct st_call *call)
{
	const struct st_object *object = prepare(decoder, call, 0);
	if (!call->error)
		st_fields_number(&decoder->fields, ST_F_LENGTH, (uint64_t)call->record->result);
	emit(decoder, call, ST_DOES_LIST, object);
}

static void decode_map(struct st_decoder *decoder, const struct st_call *call)
{
	const struct st_object *object = prepare(decoder, call, 0);
	uint64_t offset = decoder->fields.values[ST_F_OFFSET].number;
	if (!call->error)
		st_fields_number(&decoder->fields, ST_F_ADDRESS, (uint64_t)call->record->result);
	emit(decoder, call, ST_DOES_MAP, object);
	if (!call->error && object)
		st_images_mapped(decoder, call, offset);
}

// struct flock: two 16-bit numbers, then the start and the length, as wide and as aligned as the
// program's ABI and the command make them.
static void show_lock_range(struct st_fields *fields, const struct st_call *call)
{
	uint32_t command = (uint32_t)call->record->args[1];
	bool narrow_abi = st_call_is_32_bit(call->record->call);
	size_t width = narrow_abi && command < FIRST_64_BIT_COMMAND ? 4 : 8;
	bool padded = width == 8 && (!narrow_abi || st_32_bit_architecture() == SCMP_ARCH_ARM);
	struct st_cursor in = { .rest = call->items[1] };
	st_fields_number(fields, ST_F_LOCK, st_cursor_le(&in, 2));
	uint64_t whence = st_cursor_le(&in, 2);
	st_cursor_take(&in, padded ? 4 : 0);
	if (whence == SEEK_SET) {
		st_fields_number(fields, ST_F_OFFSET, st_cursor_le(&in, width));
		st_fields_number(fields, ST_F_LENGTH, st_cursor_le(&in, width));
	}
}

static void decode_lock(struct st_decoder *decoder, const struct st_call *call)
{
	const struct st_object *object = prepare(decoder, call, 0);
	if (call->error == EAGAIN) // someone else holds it, which is worth knowing
		decoder->event.outcome = ST_OUTCOME_FAILED;
	if (st_fields_has(&decoder->fields, ST_F_COMMAND) &&
	    (uint32_t)call->record->args[1] == F_SETLEASE)
		st_fields_number(&decoder->fields, ST_F_LOCK, call->record->args[2]);
	else if (call->items[1].size)
		show_lock_range(&decoder->fields, call);
	emit(decoder, call, ST_DOES_LOCK, object);
}

// After a success the socket knows best, if we could ask it: it has the port that the kernel chose.
static void decode_addressed(struct st_decoder *decoder, const struct st_call *call)
{
	enum st_operation operation = call->row->operation;
	const struct st_object *socket = prepare(decoder, call, 0);
	if (call->error || !is_inet(socket) ||
	    st_str_equal(st_str_after_last(decoder->event.path, ':'), ST_STR("0")))
		apply_address(decoder, call, socket, operation == ST_DOES_CONNECT);
	if (operation == ST_DOES_CONNECT && (!call->error || call->error == EINPROGRESS))
		st_streams_connected(decoder, call, socket);
	if (operation == ST_DOES_CONNECT && kind_of(socket) == ST_OBJECT_TCP &&
	    st_connect_defer(decoder, call))
		return;
	emit(decoder, call, kind_of(socket) == ST_OBJECT_SOCKET ? ST_DOES_CONTROL : operation,
	     socket);
}

static void decode_failed_exec(struct st_decoder *decoder, const struct st_call *call)
{
	prepare(decoder, call, 0);
	st_describe_failed_exec(decoder, call);
	emit(decoder, call, ST_DOES_EXEC, NULL);
}

static void decode_aio_setup(struct st_decoder *decoder, const struct st_call *call)
{
	decode_plain(decoder, call);
	if (call->error || decoder->warned_of_aio)
		return;
	decoder->warned_of_aio = true;
	decoder->consumer->notice(
		decoder->consumer,
		"a traced program uses Linux AIO (io_submit), whose reads and writes are not shown");
}

static void decode_refusal(struct st_decoder *decoder, const struct st_call *call)
{
	begin_call(decoder, call);
	decoder->scratch.size = 0;
	st_call_name(&decoder->scratch, decoder->calls, call->record->call);
	st_fields_text(&decoder->fields, ST_F_SYSCALL, st_buf_view(&decoder->scratch));
	st_event_emit(decoder, ST_SCHEMA(CALL_FAILED), call->record->head.time);
}

static void (*const decoders[ST_OPERATIONS])(struct st_decoder *, const struct st_call *) = {
	[ST_DOES_OPEN] = decode_open,	      [ST_DOES_CREATE] = decode_plain,
	[ST_DOES_READ] = decode_movement,     [ST_DOES_WRITE] = decode_movement,
	[ST_DOES_TRANSFER] = decode_transfer, [ST_DOES_READ_OR_WRITE] = decode_vmsplice,
	[ST_DOES_CLOSE] = decode_close,	      [ST_DOES_FLUSH] = decode_plain,
	[ST_DOES_QUERY] = decode_plain,	      [ST_DOES_SET] = decode_plain,
	[ST_DOES_DELETE] = decode_plain,      [ST_DOES_RENAME] = decode_plain,
	[ST_DOES_LIST] = decode_list,	      [ST_DOES_CONTROL] = decode_plain,
	[ST_DOES_MAP] = decode_map,	      [ST_DOES_UNMAP] = st_images_unmapped,
	[ST_DOES_LOCK] = decode_lock,	      [ST_DOES_BIND] = decode_addressed,
	[ST_DOES_LISTEN] = decode_plain,      [ST_DOES_CONNECT] = decode_addressed,
	[ST_DOES_ACCEPT] = decode_plain,      [ST_DOES_SHUTDOWN] = decode_plain,
	[ST_DOES_EXEC] = decode_failed_exec,  [ST_DOES_HIDDEN_IO] = decode_aio_setup,
};

void st_decode_operation(struct st_decoder *decoder, const struct st_call *call)
{
	decoders[call->row->operation](decoder, call);
}

void st_decode_call(struct st_decoder *decoder, const struct st_record *head)
{
	const struct st_call_record *record = (const void *)head;
	struct st_thread *thread = st_tasks_thread(&decoder->tasks, head->tid);
	if (!thread || !thread->process) {
		st_event_lost(decoder, 1, head->time);
		return;
	}
	struct st_cursor tail = { .rest = ST_TAIL(record) };
	struct st_str first_item = st_cursor_take(&tail, record->item_size);
	struct st_call call = {
		.record = record,
		.row = record->call < ST_CALL_COUNT ? decoder->calls->rows[record->call] : NULL,
		.thread = thread,
		.operands = { st_thread_object(thread, record->slots[0]),
			      st_thread_object(thread, record->slots[1]) },
		.items = { first_item, tail.rest },
		.data = thread->data_time == head->time ? st_buf_view(&thread->data) : ST_STR(""),
		.error = record->result < 0 && record->result >= -ST_MAX_ERRNO
				 ? (int)-record->result
				 : 0,
	};
	thread->data_time = 0;
	if (head->flags & ST_CALL_UNCOVERED || !call.row)
		decode_refusal(decoder, &call);
	else if (record->call >= ST_CALLS_URING)
		st_decode_uring(decoder, &call);
	else
		st_decode_operation(decoder, &call);
}

// Programs and libraries: a file becomes an image when part of it is mapped as code.
#include "source/linux/decode/internal.h"

#include <sys/mman.h>

static size_t entry_size(const struct st_image *image)
{
	return sizeof *image + ST_PADDED(image->path_size);
}

static struct st_image *image_at(const struct st_process *process, size_t at)
{
	return (void *)(process->images.data + at);
}

static struct st_str path_of(const struct st_image *image)
{
	return (struct st_str){ (const char *)(image + 1), image->path_size };
}

const struct st_image *st_image_after(const struct st_process *process,
				      const struct st_image *image)
{
	size_t at = image ? (size_t)((const char *)image - process->images.data) + entry_size(image)
			  : 0;
	return at < process->images.size ? image_at(process, at) : NULL;
}

static void emit(struct st_decoder *decoder, const struct st_thread *thread,
		 const struct st_image *image, const struct st_schema *schema, uint64_t time)
{
	st_event_begin(decoder, thread->process, thread->tid);
	decoder->event.path = path_of(image);
	st_fields_number(&decoder->fields, ST_F_BASE, image->base);
	st_event_emit(decoder, schema, time);
}

static void load(struct st_decoder *decoder, const struct st_thread *thread,
		 const struct st_object *file, struct st_image image, uint64_t time, bool earlier)
{
	struct st_process *process = thread->process;
	struct st_str path = st_object_name(file);
	for (const struct st_image *each = NULL; (each = st_image_after(process, each));)
		if (each->base == image.base && st_str_equal(path_of(each), path))
			return;
	image.path_size = path.size;
	// Opened now, while the process is likely to be there still, and the file too.
	if (decoder->stacks && file)
		image.module =
			st_symbols_open(decoder->stacks->symbols, process->pid, path, file->inode);
	struct st_image *entry = (void *)st_buf_reserve(&process->images, entry_size(&image));
	decoder->out_of_memory |= !entry;
	if (!entry)
		return;
	*entry = image;
	st_copy((char *)(entry + 1), path.data, path.size);
	process->images.size += entry_size(entry);
	if (!earlier)
		emit(decoder, thread, entry, ST_SCHEMA(IMAGE_LOAD), time);
}

void st_decode_image(struct st_decoder *decoder, const struct st_record *head)
{
	const struct st_image_record *record = (const void *)head;
	const struct st_thread *thread = st_tasks_thread(&decoder->tasks, head->tid);
	const struct st_object *file = st_thread_object(thread, record->slot);
	if (file && thread->process)
		load(decoder, thread, file,
		     (struct st_image){ .base = record->base, .code = record->base }, head->time,
		     head->flags & ST_IMAGE_EARLIER);
}

void st_images_mapped(struct st_decoder *decoder, const struct st_call *call, uint64_t offset)
{
	const struct st_object *file = call->operands[0];
	struct st_thread *thread = call->thread;
	uint64_t address = (uint64_t)call->record->result;
	// A loader maps the whole library first, and then each segment over it.
	bool within = file && thread->mapped.inode == file->inode &&
		      call->record->args[3] & MAP_FIXED && address >= thread->mapped.start &&
		      address < thread->mapped.end;
	if (file && !within && offset == 0) {
		thread->mapped.inode = file->inode;
		thread->mapped.start = address;
		thread->mapped.end = address + call->record->args[1];
	}
	struct st_image image = { .base = within ? thread->mapped.start : address - offset,
				  .code = address };
	if (call->record->args[2] & PROT_EXEC)
		load(decoder, thread, file, image, call->record->head.time, false);
}

void st_images_unmapped(struct st_decoder *decoder, const struct st_call *call)
{
	struct st_process *process = call->thread->process;
	uint64_t start = call->record->args[0], length = call->record->args[1];
	for (size_t at = 0; !call->error && at < process->images.size;) {
		struct st_image *image = image_at(process, at);
		size_t size = entry_size(image);
		if (image->code - start >= length) {
			at += size;
			continue;
		}
		emit(decoder, call->thread, image, ST_SCHEMA(IMAGE_UNLOAD),
		     call->record->head.time);
		process->images.size -= size;
		memmove(image, (char *)image + size, process->images.size - at);
	}
}

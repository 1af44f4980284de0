#include "source/linux/bpf/few_types.h"

#include "base/map.h"

#include <stdlib.h>
#include <unistd.h>

struct copier {
	const struct btf *from;
	struct btf *to;
	uint32_t *ids; // in `to`, by id in `from`; 0 if not copied yet
	bool failed;
};

// Adding a type moves the others.
static struct btf_type *copied(const struct copier *copier, uint32_t id)
{
	return (struct btf_type *)btf__type_by_id(copier->to, copier->ids[id]);
}

// With all that it contains. A pointer's target is no matter to a relocation, so it becomes void.
static uint32_t copy_type(struct copier *copier, uint32_t id)
{
	if (id == 0 || copier->ids[id])
		return copier->ids[id];
	const struct btf_type *type = btf__type_by_id(copier->from, id);
	int added = btf__add_type(copier->to, copier->from, type);
	copier->failed |= added < 0;
	if (added < 0)
		return 0;
	copier->ids[id] = (uint32_t)added;
	if (btf_is_composite(type)) {
		for (int i = 0; i < btf_vlen(type); i++) {
			uint32_t member = copy_type(copier, btf_members(type)[i].type);
			btf_members(copied(copier, id))[i].type = member;
		}
	} else if (btf_is_array(type)) {
		struct btf_array array = *btf_array(type);
		array.type = copy_type(copier, array.type);
		array.index_type = copy_type(copier, array.index_type);
		*btf_array(copied(copier, id)) = array;
	} else if (btf_is_ptr(type) || btf_is_mod(type) || btf_is_typedef(type)) {
		uint32_t target = btf_is_ptr(type) ? 0 : copy_type(copier, type->type);
		copied(copier, id)->type = target;
	}
	return copier->ids[id];
}

static struct st_str struct_name(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);
	return st_str_of(btf_is_struct(type) ? btf__name_by_offset(btf, type->name_off) : NULL);
}

bool st_few_types_write(int fd, const struct btf *kernel, const struct btf *programs)
{
	uint32_t count = btf__type_cnt(kernel);
	struct copier copier = { kernel, btf__new_empty(), calloc(count, sizeof *copier.ids),
				 false };
	struct st_map wanted = { 0 };
	copier.failed = !copier.to || !copier.ids;
	for (uint32_t id = 1; id < btf__type_cnt(programs); id++)
		copier.failed |= !st_map_obtain(&wanted, struct_name(programs, id), 0);
	for (uint32_t id = 1; id < count && !copier.failed; id++) {
		struct st_str name = struct_name(kernel, id);
		if (name.size && st_map_find(&wanted, name))
			copy_type(&copier, id);
	}
	uint32_t size;
	const void *bytes = copier.failed ? NULL : btf__raw_data(copier.to, &size);
	bool written = bytes && write(fd, bytes, size) == (ssize_t)size;
	st_map_free(&wanted, NULL);
	free(copier.ids);
	btf__free(copier.to);
	return written;
}

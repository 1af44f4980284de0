// The names of ONC RPC programs and procedures (RFC 1813, 1833 and 7530).
#include "base/units.h"
#include "proto/rpc/internal.h"

enum {
	PORTMAPPER = 100000,
	NFS = 100003,
	MOUNT = 100005
};

// Each list starts at procedure 1.
static const char *const portmapper[] = { "SET", "UNSET", "GETPORT", "DUMP", "CALLIT" };
static const char *const rpcbind3[] = {
	"SET", "UNSET", "GETADDR", "DUMP", "CALLIT", "GETTIME", "UADDR2TADDR", "TADDR2UADDR",
};
static const char *const rpcbind4[] = {
	"SET",	       "UNSET",	      "GETADDR",     "DUMP",	 "BCAST",	"GETTIME",
	"UADDR2TADDR", "TADDR2UADDR", "GETVERSADDR", "INDIRECT", "GETADDRLIST", "GETSTAT",
};
static const char *const nfs3[] = {
	"GETATTR", "SETATTR", "LOOKUP",	     "ACCESS", "READLINK", "READ",     "WRITE",
	"CREATE",  "MKDIR",   "SYMLINK",     "MKNOD",  "REMOVE",   "RMDIR",    "RENAME",
	"LINK",	   "READDIR", "READDIRPLUS", "FSSTAT", "FSINFO",   "PATHCONF", "COMMIT",
};
static const char *const nfs4[] = { "COMPOUND" };
static const char *const mount[] = { "MNT", "DUMP", "UMNT", "UMNTALL", "EXPORT" };

#define LIST(names) names, ST_COUNT(names)
static const struct {
	uint32_t program, version;
	const char *const *names;
	size_t count;
} procedures[] = {
	{ NFS, 3, LIST(nfs3) },
	{ NFS, 4, LIST(nfs4) },
	{ PORTMAPPER, 2, LIST(portmapper) },
	{ PORTMAPPER, 3, LIST(rpcbind3) },
	{ PORTMAPPER, 4, LIST(rpcbind4) },
	{ MOUNT, 1, LIST(mount) },
	{ MOUNT, 2, LIST(mount) },
	{ MOUNT, 3, LIST(mount) },
};

static const char *procedure_name(uint32_t program, uint32_t version, uint32_t procedure)
{
	if (procedure == 0)
		return "NULL";
	for (size_t i = 0; i < ST_COUNT(procedures); i++)
		if (procedures[i].program == program && procedures[i].version == version &&
		    procedure <= procedures[i].count)
			return procedures[i].names[procedure - 1];
	return NULL;
}

static void add_name(struct st_buf *text, const char *name, uint32_t number)
{
	if (name)
		st_buf_str(text, st_str_of(name));
	else
		st_buf_unsigned(text, number);
}

void st_oncrpc_name(const struct st_rpc_programs *programs, uint32_t program, uint32_t version,
		    uint32_t procedure, struct st_buf *text, struct st_rpc_call *call)
{
	text->size = 0;
	add_name(text, programs ? st_map_find(&programs->names, ST_BYTES(program)) : NULL, program);
	ST_BUF_LITERAL(text, " v");
	st_buf_unsigned(text, version);
	size_t interface_size = text->size;
	add_name(text, procedure_name(program, version, procedure), procedure);
	call->method = st_buf_view(text);
	call->interface = st_rpc_take(&call->method, interface_size);
}

static struct st_str take_word(struct st_str *line)
{
	*line = st_str_trim(*line);
	size_t size = 0;
	while (size < line->size && (uint8_t)line->data[size] > ' ')
		size++;
	return st_rpc_take(line, size);
}

bool st_rpc_programs_parse(struct st_rpc_programs *programs, struct st_str text)
{
	while (text.size) {
		struct st_str line = st_str_split(&text, '\n');
		line = st_str_split(&line, '#');
		struct st_str name = take_word(&line);
		st_number number;
		if (!st_parse_number(take_word(&line), &number) || number < 0 ||
		    number > UINT32_MAX)
			continue;
		uint32_t program = (uint32_t)number;
		char *kept = st_map_obtain(&programs->names, ST_BYTES(program), name.size + 1);
		if (!kept)
			return false;
		// As in the C library, the first entry for a number wins.
		if (!*kept)
			st_copy(kept, name.data, name.size);
	}
	return true;
}

void st_rpc_programs_free(struct st_rpc_programs *programs)
{
	st_map_free(&programs->names, NULL);
}

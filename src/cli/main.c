#include "cli/cli.h"

#include "os/os.h"

static const struct {
	const char *name;
	int (*run)(char **arguments);
} subcommands[] = {
	{ "trace", st_command_trace },
};

int main(int argc, char **argv)
{
	st_os_reserve_streams();
	for (size_t i = 0; argc > 1 && i < ST_COUNT(subcommands); i++)
		if (strcmp(argv[1], subcommands[i].name) == 0)
			return subcommands[i].run(argv + 2);
	return st_command_trace(argv + (argc > 0));
}

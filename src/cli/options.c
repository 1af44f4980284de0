#include "cli/options.h"

#include "base/units.h"
#include "cli/cli.h"
#include "os/file.h"

#include <errno.h>
#include <getopt.h>

#define MAX_OPTIONS 64
#define FIRST_LONG_ONLY 256 // getopt's code for an option that has no letter, less its index
#define HELP_COLUMN 26

struct requests {
	bool help, version;
};

static const struct st_option general_options[] = {
	{ "help", 'h', NULL, "show this help", st_option_flag, offsetof(struct requests, help) },
	{ "version", 0, NULL, "show the version", st_option_flag,
	  offsetof(struct requests, version) },
	{ 0 },
};

// The groups in the form that getopt wants.
struct index {
	struct option longs[MAX_OPTIONS + 1];
	char letters[2 * MAX_OPTIONS + 3];
	struct {
		const struct st_option *option;
		void *settings;
	} entries[MAX_OPTIONS];
	size_t count;
};

bool st_option_flag(void *member, const char *text, struct st_error *error)
{
	(void)text, (void)error;
	*(bool *)member = true;
	return true;
}

bool st_option_text(void *member, const char *text, struct st_error *error)
{
	(void)error;
	*(const char **)member = text;
	return true;
}

bool st_option_seconds(void *member, const char *text, struct st_error *error)
{
	return (st_parse_duration(st_str_of(text), ST_SECOND, member) && *(int64_t *)member > 0) ||
	       st_fail(error, EINVAL,
		       "'%s' is not a length of time; write one such as 10, 0.5, 200ms or 2m",
		       text);
}

bool st_option_size(void *member, const char *text, struct st_error *error)
{
	return st_parse_size(st_str_of(text), member) ||
	       st_fail(error, EINVAL, "'%s' is not a size; write one such as 512K, 64M or 2G",
		       text);
}

static void add_group(struct index *index, const struct st_option_group *group)
{
	for (const struct st_option *option = group->options;
	     option->name && index->count < MAX_OPTIONS; option++) {
		int code = option->letter ? option->letter : FIRST_LONG_ONLY + (int)index->count;
		index->longs[index->count] = (struct option){
			option->name, option->value ? required_argument : no_argument, NULL, code
		};
		index->entries[index->count].option = option;
		index->entries[index->count++].settings = group->settings;
		char *end = strchr(index->letters, '\0');
		end[0] = option->letter;
		end[1] = option->letter && option->value ? ':' : '\0';
	}
}

static void format_group(struct st_buf *out, const struct st_option_group *group)
{
	st_buf_printf(out, "\n%s:\n", group->title);
	for (const struct st_option *option = group->options; option->name; option++) {
		if (!option->help)
			continue;
		size_t start = out->size;
		if (option->letter)
			st_buf_printf(out, "  -%c, ", option->letter);
		else
			ST_BUF_LITERAL(out, "      ");
		st_buf_printf(out, "--%s %s", option->name, option->value ? option->value : "");
		int padding = ST_MAX(HELP_COLUMN - (int)(out->size - start), 1);
		for (struct st_str rest = st_str_of(option->help); rest.size;
		     padding = HELP_COLUMN) {
			struct st_str line = st_str_split(&rest, '\n');
			st_buf_printf(out, "%*s%.*s\n", padding, "", (int)line.size, line.data);
		}
	}
}

static bool answer(const struct st_command_line *line, const struct st_option_group *general)
{
	struct st_buf out = { 0 };
	if (((const struct requests *)general->settings)->help) {
		st_buf_str(&out, st_str_of(line->usage));
		for (size_t i = 0; i < line->group_count; i++)
			format_group(&out, &line->groups[i]);
		format_group(&out, general);
	} else {
		ST_BUF_LITERAL(&out, "systrail " ST_VERSION "\n");
	}
	return st_print(ST_STDOUT, &out);
}

static size_t find_entry(const struct index *index, int code)
{
	size_t i = 0;
	while (i < index->count && index->longs[i].val != code)
		i++;
	return i;
}

// `word` is the argument at which getopt gave up.
static void complain(const struct index *index, int code, const char *word)
{
	size_t entry = find_entry(index, optopt);
	const struct st_option *option = entry < index->count ? index->entries[entry].option : NULL;
	if (option && code == ':')
		st_say("%s needs a value: --%s %s", word, option->name, option->value);
	else if (option)
		st_say("--%s takes no value", option->name);
	else if (optopt)
		st_say("unknown option '-%c'; systrail --help lists the options", optopt);
	else
		st_say("unknown option '%s'; systrail --help lists the options", word);
}

static bool apply(const struct index *index, size_t entry)
{
	const struct st_option *option = index->entries[entry].option;
	struct st_error error;
	if (option->parse((char *)index->entries[entry].settings + option->offset, optarg, &error))
		return true;
	st_say("--%s: %s", option->name, error.message);
	return false;
}

bool st_options_parse(struct st_command_line *line, char **arguments, int *status)
{
	struct requests requests = { 0 };
	struct st_option_group general = { "General", general_options, &requests };
	struct index index = { .letters = "" };
	memcpy(index.letters, line->stop_at_operand ? "+:" : ":", 2);
	for (size_t i = 0; i < line->group_count; i++)
		add_group(&index, &line->groups[i]);
	add_group(&index, &general);

	char **words = arguments - 1;
	int count = 1, after_last = 1;
	while (words[count])
		count++;
	*status = ST_EXIT_ERROR;
	for (int code; (code = getopt_long(count, words, index.letters, index.longs, NULL)) != -1;
	     after_last = optind) {
		size_t entry = find_entry(&index, code);
		if (entry == index.count)
			complain(&index, code, words[optind - 1]);
		if (entry == index.count || !apply(&index, entry))
			return false;
	}
	line->operands = words + optind;
	line->after_dashes = optind > after_last;
	if (!requests.help && !requests.version)
		return true;
	*status = answer(line, &general) ? 0 : ST_EXIT_ERROR;
	return false;
}

// The process tree.
#include "sink/summary/sections.h"

#include "base/text.h"
#include "event/render.h"
#include "sink/timestamp.h"

// A larger tree is folded, unless the complete summary is asked for.
#define FOLD_ABOVE 40
#define MAX_LINES 100
#define MAX_INDENT 32

struct st_process_node {
	struct st_process_node *parent, *first_child, *last_child, *next;
	uint32_t pid;
	int64_t started, finished; // 0 if not seen
	struct st_buf name, ending;
	// How many siblings its line stands for: 0 if it is in the background or, once the tree is
	// folded, if another stands for it.
	size_t alike;
};

struct running {
	struct st_process_node *node;
};

static struct st_process_node *find(const struct st_process_tree *tree, uint32_t pid)
{
	const struct running *running = st_map_find(&tree->running, ST_BYTES(pid));
	return running ? running->node : NULL;
}

static void bring_forward(struct st_process_node *node)
{
	for (; node && !node->alike; node = node->parent)
		node->alike = 1;
}

static struct st_process_node *add_node(struct st_process_tree *tree,
					const struct st_known_process *process)
{
	size_t serial = tree->nodes.count;
	struct st_process_node *parent = find(tree, process->ppid);
	struct st_process_node *node = st_table_row(&tree->nodes, ST_BYTES(serial), sizeof *node);
	struct running *running =
		node ? st_map_obtain(&tree->running, ST_BYTES(process->pid), sizeof *running)
		     : st_map_find(&tree->running, ST_BYTES(process->pid));
	if (running)
		running->node = node;
	if (!node)
		return NULL;
	*node = (struct st_process_node){ .parent = parent, .pid = process->pid };
	if (!process->in_background)
		bring_forward(node);
	st_buf_str(&node->name, process->name);
	struct st_process_node **first = parent ? &parent->first_child : &tree->first_root;
	struct st_process_node **last = parent ? &parent->last_child : &tree->last_root;
	*(*last ? &(*last)->next : first) = node;
	*last = node;
	return node;
}

void st_process_tree_add_known(struct st_process_tree *tree, const struct st_known_process *process)
{
	const struct st_process_node *node = find(tree, process->pid);
	if (!node || node->finished)
		tree->recent = add_node(tree, process);
}

static void finish(struct st_process_node *node, struct st_view *view)
{
	struct st_str signal = st_render_role(view, ST_FIELD_SIGNAL);
	uint64_t code = st_view_number(view, ST_FIELD_EXIT_CODE, 0);
	node->finished = view->event->time;
	node->ending.size = 0;
	if (signal.size) {
		ST_BUF_LITERAL(&node->ending, "  killed by ");
		st_text_escape(&node->ending, signal);
	} else if (code) {
		ST_BUF_LITERAL(&node->ending, "  exit code ");
		st_buf_signed(&node->ending, (int64_t)code);
	}
}

void st_process_tree_add(struct st_process_tree *tree, struct st_view *view)
{
	const struct st_event *event = view->event;
	enum st_role role = event->schema->role;
	struct st_process_node *node = tree->recent;
	if (role == ST_ROLE_PROCESS_START)
		node = NULL;
	else if (!node || node->pid != event->pid)
		node = find(tree, event->pid);
	if (!node) {
		uint32_t ppid = (uint32_t)st_view_number(view, ST_FIELD_PARENT, ST_NO_ID);
		node = add_node(
			tree, &(struct st_known_process){ event->pid, ppid, event->process_name });
	}
	tree->recent = node;
	bring_forward(node);
	if (!node)
		tree->left_out += role == ST_ROLE_PROCESS_START;
	else if (role == ST_ROLE_PROCESS_START)
		node->started = event->time;
	else if (role == ST_ROLE_PROCESS_EXEC)
		st_buf_set(&node->name, event->process_name);
	else if (role == ST_ROLE_PROCESS_STOP)
		finish(node, view);
}

// Children with one name and one ending become one line, which takes over all their children.
static void fold_siblings(struct st_process_node *first)
{
	struct st_map kinds = { 0 };
	struct st_buf key = { 0 };
	for (struct st_process_node *node = first; node; node = node->next) {
		if (!node->alike)
			continue;
		st_buf_set(&key, st_buf_view(&node->name));
		st_buf_char(&key, node->finished ? '\0' : '\1');
		st_buf_str(&key, st_buf_view(&node->ending));
		struct running *kind = st_map_obtain(&kinds, st_buf_view(&key), sizeof *kind);
		if (!kind || !kind->node) {
			if (kind)
				kind->node = node;
			continue;
		}
		struct st_process_node *leader = kind->node;
		leader->alike++;
		leader->finished = ST_MAX(leader->finished, node->finished);
		node->alike = 0;
		for (struct st_process_node *child = node->first_child; child; child = child->next)
			child->parent = leader;
		if (node->first_child) {
			*(leader->last_child ? &leader->last_child->next : &leader->first_child) =
				node->first_child;
			leader->last_child = node->last_child;
		}
		node->first_child = node->last_child = NULL;
	}
	st_buf_free(&key);
	st_map_free(&kinds, NULL);
}

static void format_time(struct st_buf *out, const char *what, int64_t time)
{
	if (!time)
		return;
	st_buf_str(out, st_str_of(what));
	st_timestamp_of_day(out, &(struct st_timestamp_cache){ 0 }, time);
}

static void format_node(struct st_buf *out, const struct st_process_node *node, size_t depth)
{
	for (size_t i = 0; i < ST_MIN(depth, MAX_INDENT); i++)
		ST_BUF_LITERAL(out, "│ ");
	ST_BUF_LITERAL(out, "├─ ");
	st_text_escape(out, st_buf_view(&node->name));
	st_buf_printf(out, " [%u]", node->pid);
	if (node->alike > 1)
		st_buf_printf(out, " and %zu more", node->alike - 1);
	format_time(out, " started at ", node->started);
	format_time(out, node->started ? "  finished at " : " finished at ", node->finished);
	st_buf_str(out, st_buf_view(&node->ending));
	st_buf_char(out, '\n');
}

// Depth first and without recursion: a chain of processes can be as long as it likes.
static struct st_process_node *next_in_tree(struct st_process_node *node, size_t *depth)
{
	if (node->first_child) {
		++*depth;
		return node->first_child;
	}
	for (; node && !node->next; node = node->parent)
		--*depth;
	return node ? node->next : NULL;
}

void st_process_tree_format(struct st_process_tree *tree, const struct st_page *page)
{
	size_t depth = 0, lines = 0, hidden = 0, count = 0;
	ST_MAP_EACH(const struct st_process_node, node, &tree->nodes)
		count += node->alike;
	bool fold = !page->complete && count > FOLD_ABOVE;
	if (count == 0)
		return;
	st_page_title(page, "Processes");
	if (fold)
		fold_siblings(tree->first_root);
	for (struct st_process_node *node = tree->first_root; node;
	     node = next_in_tree(node, &depth)) {
		if (fold)
			fold_siblings(node->first_child);
		if (node->alike && (!fold || lines++ < MAX_LINES))
			format_node(page->out, node, depth);
		else
			hidden += node->alike;
	}
	if (hidden)
		st_buf_printf(page->out, "... and %zu more (-v shows all)\n", hidden);
	if (tree->left_out)
		st_buf_printf(page->out, "(%llu more started after the table was full)\n",
			      (unsigned long long)tree->left_out);
}

static void release_node(void *value)
{
	struct st_process_node *node = value;
	st_buf_free(&node->name);
	st_buf_free(&node->ending);
}

void st_process_tree_free(struct st_process_tree *tree)
{
	st_map_free(&tree->nodes, release_node);
	st_map_free(&tree->running, NULL);
}

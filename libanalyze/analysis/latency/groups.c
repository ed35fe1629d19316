/* Samples to groups, and each group's figures. */
#include "analysis/latency/percentiles.h"
#include "base/text.h"
#include "base/times.h"
#include "symbol/resolver.h"

enum {
	KEY_WORDS = 7, // one for each of enum td_latency_key
};

/* What is known of a group only during the visit, whose texts it points at. */
struct entry {
	int64_t key[KEY_WORDS];
	size_t index; // of the group
	int64_t named_ts; // the end of the sample that gave the group its comm
	const char *comm;
};

struct collector {
	struct td_db *db;
	const struct td_latency_query *query;
	struct td_groups *groups;
	unsigned keys;
	struct td_map entries; // by the hash of a key; those that collide take the following numbers
	struct td_arena arena;
	struct td_strings seen_stacks; // a stack's id is its index in stacks
	TD_VEC(const char *) stacks;
	int64_t buffer_id;
};

static void free_collector(struct collector *collector)
{
	td_map_free(&collector->entries);
	td_arena_free(&collector->arena);
	td_strings_free(&collector->seen_stacks);
	td_vec_free(&collector->stacks);
}
#define td_drop_collector free_collector

/* The program's frames, then the kernel's. */
static struct td_error *resolve_stack(struct collector *collector, const struct td_sample *sample)
{
	struct td_resolver *resolver = collector->db->resolver;
	td_scoped(buf) struct td_buf frames = { 0 };
	if (sample->user_stack_id != TD_UNKNOWN) {
		const struct td_stack *stack;
		TD_TRY(td_resolver_stack(resolver, sample->user_stack_id, sample->pid, sample->ts, &stack));
		td_buf_puts(&frames, stack->text ?: "");
	}
	if (sample->kernel_stack_id != TD_UNKNOWN)
		TD_TRY(td_resolver_blocked_path(resolver, sample->kernel_stack_id, &frames));
	TD_TRY(td_buf_check(&frames));
	const char *text = frames.size ? frames.data : NULL;
	TD_TRY(td_keep_text(&collector->groups->texts, &text));
	return td_vec_push(&collector->stacks, text);
}

static struct td_error *find_stack(struct collector *collector, const struct td_sample *sample,
				   const char **stack)
{
	// A user stack's names depend on the thread's maps, which an exec changes along with its comm.
	bool has_user = sample->user_stack_id != TD_UNKNOWN;
	int64_t ids[] = { sample->kernel_stack_id, sample->user_stack_id, has_user ? sample->utid : 0,
			  has_user ? (intptr_t)sample->comm : 0 };
	const struct td_string *seen = td_strings_add(&collector->seen_stacks, ids, sizeof(ids));
	if (!seen)
		return td_error_nomem();
	if (seen->id == collector->stacks.count)
		TD_TRY(resolve_stack(collector, sample));
	*stack = collector->stacks.at[seen->id];
	return NULL;
}

static struct td_error *add_group(struct collector *collector, const struct td_sample *sample,
				  const char *stack)
{
	unsigned keys = collector->keys;
	struct td_group group = {
		.utid = keys & TD_BY_PID ? sample->utid : TD_UNKNOWN,
		.pid = keys & TD_BY_PID ? sample->pid : TD_UNKNOWN,
		.tgid = keys & (TD_BY_PID | TD_BY_TGID) ? sample->tgid : TD_UNKNOWN,
		.cpu = keys & TD_BY_CPU ? sample->cpu : TD_UNKNOWN,
		.priority = keys & TD_BY_PRIORITY ? sample->priority : TD_UNKNOWN,
		.comm = keys & TD_BY_COMM ? sample->comm : NULL,
		.name = keys & TD_BY_NAME ? sample->name : NULL,
		.stack = stack,
		.figures = { .min = INT64_MAX,
			     .max = TD_UNKNOWN,
			     .max_ts = TD_UNKNOWN,
			     .open_max = TD_UNKNOWN,
			     .open_max_ts = TD_UNKNOWN },
	};
	collector->buffer_id = sample->buffer_id;
	TD_TRY(td_keep_text(&collector->groups->texts, &group.comm));
	TD_TRY(td_keep_text(&collector->groups->texts, &group.name));
	return td_vec_push(&collector->groups->all, group);
}

static struct td_error *find_entry(struct collector *collector, const struct td_sample *sample,
				   struct entry **entry)
{
	unsigned keys = collector->keys;
	const char *stack = NULL;
	if (keys & TD_BY_STACK)
		TD_TRY(find_stack(collector, sample, &stack));
	const int64_t words[KEY_WORDS] = { sample->utid,   (intptr_t)sample->comm, sample->tgid,
					   sample->cpu,	   (intptr_t)sample->name, sample->priority,
					   (intptr_t)stack };
	uint64_t hash = 0;
	for (unsigned left = keys; left; left &= left - 1)
		hash = hash * 0x9e3779b97f4a7c15U + (uint64_t)words[__builtin_ctz(left)];
	for (; (*entry = td_map_get(&collector->entries, hash)); hash++) {
		unsigned left = keys;
		while (left && (*entry)->key[__builtin_ctz(left)] == words[__builtin_ctz(left)])
			left &= left - 1;
		if (!left)
			return NULL;
	}

	*entry = td_arena_alloc(&collector->arena, sizeof(**entry));
	if (!*entry)
		return td_error_nomem();
	**entry = (struct entry){ .index = collector->groups->all.count, .named_ts = INT64_MIN };
	memcpy((*entry)->key, words, sizeof(words));
	TD_TRY(add_group(collector, sample, stack));
	return td_map_put(&collector->entries, hash, *entry);
}

/* A thread's group has the comm of the sample that ended last. */
static struct td_error *rename_group(struct td_groups *groups, struct entry *entry,
				     const struct td_sample *sample)
{
	int64_t end = td_time_add(sample->ts, sample->dur);
	if (end < entry->named_ts)
		return NULL;
	entry->named_ts = end;
	if (entry->comm == sample->comm)
		return NULL;
	struct td_group *group = &groups->all.at[entry->index];
	group->comm = entry->comm = sample->comm;
	return td_keep_text(&groups->texts, &group->comm);
}

static struct td_error *count_open(struct td_groups *groups, struct td_figures *figures,
				   const struct td_sample *sample)
{
	figures->open++;
	if (sample->dur > figures->open_max) {
		figures->open_max = sample->dur;
		figures->open_max_ts = sample->ts;
	}
	return td_samples_add(&groups->open, sample);
}

static struct td_error *count_finished(struct td_group *group, const struct td_sample *sample)
{
	struct td_figures *figures = &group->figures;
	figures->count++;
	figures->inferred += sample->quality == TD_SAMPLE_INFERRED;
	figures->total = td_time_add(figures->total, sample->dur);
	figures->min = td_min(figures->min, sample->dur);
	if (sample->dur > figures->max || (sample->dur == figures->max && sample->ts < figures->max_ts)) {
		figures->max = sample->dur;
		figures->max_ts = sample->ts;
	}
	return td_vec_push(&group->durations, sample->dur);
}

static struct td_error *collect(void *context, const struct td_sample *sample)
{
	struct collector *collector = context;
	if (collector->query->watch)
		TD_TRY(collector->query->watch(collector->query->watcher, sample));
	struct entry *entry = NULL;
	TD_TRY(find_entry(collector, sample, &entry));
	if (collector->keys & TD_BY_PID)
		TD_TRY(rename_group(collector->groups, entry, sample));

	struct td_group *group = &collector->groups->all.at[entry->index];
	group->figures.unmatched_starts += sample->match == TD_LONE_START;
	group->figures.unmatched_ends += sample->match == TD_LONE_END;
	if (sample->match != TD_MATCHED && !sample->open)
		return NULL;
	if (sample->quality == TD_SAMPLE_CUT) {
		group->figures.cut++;
		return NULL;
	}
	if (sample->open)
		return count_open(collector->groups, &group->figures, sample);
	if (collector->query->worst)
		TD_TRY(td_samples_offer(&collector->groups->worst, sample, collector->query->worst));
	return count_finished(group, sample);
}

static void finish_figures(struct td_group *group)
{
	struct td_figures *figures = &group->figures;
	td_figures_rank(figures, group->durations.at, group->durations.count);
	if (figures->count)
		figures->mean = td_time_add(figures->total, figures->count / 2) / figures->count;
	else
		figures->min = figures->mean = TD_UNKNOWN;
}

/* A process goes by the last name of its main thread. */
static struct td_error *name_processes(struct td_db *db, struct td_groups *groups)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	td_scoped(map) struct td_map names = { 0 };
	TD_TRY(td_sql_prepare(db->sqlite, &rows,
			      "SELECT tgid, comm FROM thread WHERE pid = tgid AND comm IS NOT NULL"));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		int64_t tgid = td_sql_column_integer(rows, 0);
		const char *comm = tgid ? td_sql_column_text(rows, 1) : "<idle>";
		TD_TRY(td_keep_text(&groups->texts, &comm));
		TD_TRY(td_map_put(&names, tgid, (void *)comm));
	}
	td_vec_each(group, &groups->all)
		group->comm = td_map_get(&names, group->tgid);
	return error;
}

static struct td_error *find_unit(struct td_db *db, const struct td_latency_kind *kind, int64_t buffer_id,
				  bool *ticks)
{
	if (kind->source == TD_FROM_TIMERLAT || kind->source == TD_FROM_OSNOISE)
		return NULL; // these tracers measure nanoseconds on any clock
	int64_t found;
	TD_TRY(td_sql_integer(db->sqlite, &found,
			      "SELECT ts_unit = 'ticks' FROM buffer WHERE buffer_id = %lld", buffer_id));
	*ticks = found == TD_UNKNOWN ? db->ticks : found;
	return NULL;
}

static int worst_first(const void *left, const void *right)
{
	const struct td_group *a = left, *b = right;
	const int orders[] = {
		td_compare(b->figures.max, a->figures.max),
		td_compare(b->figures.open_max, a->figures.open_max),
		td_compare(a->utid, b->utid),
		td_compare(a->tgid, b->tgid),
		td_compare(a->cpu, b->cpu),
		td_compare(a->priority, b->priority),
		td_text_compare(a->comm, b->comm),
		td_text_compare(a->name, b->name),
		td_text_compare(a->stack, b->stack),
	};
	for (size_t i = 0; i < td_countof(orders); i++)
		if (orders[i])
			return orders[i];
	return 0;
}

struct td_error *td_groups_collect(struct td_db *db, const struct td_latency_query *query, unsigned keys,
				   struct td_groups *groups)
{
	td_scoped(collector) struct collector collector = { db, query, groups, keys,
							    .buffer_id = TD_UNKNOWN };
	struct td_latency_query narrowed = *query;
	narrowed.unwanted =
		(query->worst ? query->unwanted : ~0U) & ~(keys | (query->watch ? TD_BY_PRIORITY : 0));
	TD_TRY(td_samples_visit(db, &narrowed, collect, &collector));
	td_vec_each(group, &groups->all)
		finish_figures(group);
	if ((keys & (TD_BY_TGID | TD_BY_PID | TD_BY_COMM)) == TD_BY_TGID)
		TD_TRY(name_processes(db, groups));
	td_vec_sort(&groups->all, worst_first);
	td_samples_keep_longest(&groups->worst, query->worst);
	td_samples_keep_longest(&groups->open, SIZE_MAX);
	return find_unit(db, query->kind, collector.buffer_id, &groups->ticks);
}

void td_groups_free(struct td_groups *groups)
{
	td_vec_each(group, &groups->all)
		td_vec_free(&group->durations);
	td_vec_free(&groups->all);
	td_samples_free(&groups->worst);
	td_samples_free(&groups->open);
	td_strings_free(&groups->texts);
}

/* Ranking functions, objects, lines or addresses by the events that name them, or by samples. */
#include "base/arena.h"
#include "base/table.h"
#include "base/text.h"
#include "model/stacks.h"
#include "symbol/field_use.h"
#include "symbol/resolver.h"

#include <inttypes.h>
#include <td/units.h>

enum detail {
	BY_OBJECT,
	BY_FUNCTION,
	BY_CALLER, // a sample counts once for each function on its stack
	BY_LINE,
	BY_ADDRESS
};

/** Each level of detail shows some more of these. */
static const struct td_column columns[] = {
	{ "count" },	{ "percent", TD_COLUMN_PERCENT },
	{ "object" },	{ "module" },
	{ "function" }, { "file" },
	{ "line" },	{ "addr" },
};

static const struct {
	const char *name;
	size_t columns;
} details[] = {
	[BY_OBJECT] = { "object", 4 }, [BY_FUNCTION] = { "function", 5 }, [BY_CALLER] = { "caller", 5 },
	[BY_LINE] = { "line", 7 },     [BY_ADDRESS] = { "address", 8 },
};

/** What the level of detail leaves out is NULL or 0. */
struct tally {
	int64_t count;
	const char *object, *module, *function, *file;
	unsigned line;
	uint64_t addr;
};

struct ranking {
	enum detail detail;
	struct td_arena arena;
	struct td_map by_location;
	struct td_map objects; // locations that tell no more, by the address of their path
	TD_VEC(struct tally) tallies;
	int64_t total, unnamed;
};

static void td_drop_ranking(struct ranking *ranking)
{
	td_arena_free(&ranking->arena);
	td_map_free(&ranking->by_location);
	td_map_free(&ranking->objects);
	td_vec_free(&ranking->tallies);
}

static struct td_error *parse_detail(const char *name, enum detail *detail)
{
	for (*detail = 0; *detail < td_countof(details); ++*detail)
		if (!strcmp(name, details[*detail].name))
			return NULL;
	return td_error_new(TD_E_INVALID, "--by takes function, object, line, address or caller, not \"%s\"",
			    name);
}

static struct td_error *count_location(struct ranking *ranking, const struct td_location *location)
{
	int64_t *count = TD_NEED(
		td_arena_item(&ranking->arena, &ranking->by_location, (uintptr_t)location, sizeof(*count)));
	++*count;
	return NULL;
}

/** Ranking objects needs only the maps, so it opens no file. */
static struct td_error *locate(struct td_resolver *resolver, const struct td_address *address,
			       struct ranking *ranking, const struct td_location **location)
{
	const char *path = NULL;
	if (ranking->detail == BY_OBJECT)
		TD_TRY(td_resolver_object(resolver, address, &path));
	if (!path)
		return td_resolver_locate(resolver, address, location);
	struct td_location *object =
		TD_NEED(td_arena_item(&ranking->arena, &ranking->objects, (uintptr_t)path, sizeof(*object)));
	object->object = path;
	*location = object;
	return NULL;
}

static bool in_same_function(const struct td_location *a, const struct td_location *b)
{
	return !td_text_compare(a->symbol, b->symbol) && !td_text_compare(a->object, b->object);
}

/** *@any tells whether the stack has frames. */
static struct td_error *count_callers(struct td_resolver *resolver, int64_t stack_id, int64_t pid, int64_t ts,
				      struct ranking *ranking, bool *any)
{
	if (stack_id == TD_UNKNOWN)
		return NULL;
	const struct td_stack *stack;
	TD_TRY(td_resolver_stack(resolver, stack_id, pid, ts, &stack));
	*any |= stack->count > 0;
	for (size_t i = 0; i < stack->count; i++) {
		size_t first = 0;
		while (!in_same_function(stack->frames[first], stack->frames[i]))
			first++;
		if (first == i && (stack->frames[i]->symbol || stack->frames[i]->object))
			TD_TRY(count_location(ranking, stack->frames[i]));
	}
	return NULL;
}

static struct td_error *count_rows(struct td_db *db, struct td_reading *reading, enum td_field_use use,
				   bool kernel_only, struct ranking *ranking)
{
	uint64_t base = 0;
	if (use == TD_USE_RETURN_OFFSET)
		TD_TRY(td_symbol_address(db, "_stext", 0, &base));
	struct td_error *error = NULL;
	for (struct td_stacked_row row; td_reading_next(reading, &row, &error);) {
		ranking->total++;
		bool has_frames = false;
		if (ranking->detail == BY_CALLER)
			TD_TRY(count_callers(db->resolver, row.kernel_stack_id, TD_SYMBOL_ANY, row.ts,
					     ranking, &has_frames)
				       ?: count_callers(db->resolver, row.user_stack_id, row.pid, row.ts,
							ranking, &has_frames));
		if (has_frames)
			continue;
		static const struct td_location nowhere;
		const struct td_location *location = &nowhere;
		struct td_address address = {
			.addr = base + row.addr,
			.pid = kernel_only ? TD_SYMBOL_ANY : row.pid,
			.ts = row.ts,
			.is_return = use >= TD_USE_RETURN && ranking->detail != BY_ADDRESS,
		};
		if (row.addr != TD_UNKNOWN)
			TD_TRY(locate(db->resolver, &address, ranking, &location));
		TD_TRY(count_location(ranking, location));
	}
	return error;
}

/** Inlined code counts for the function that holds it: kzalloc() would tell nothing. */
static struct tally tally_of(const struct td_location *location, int64_t count, enum detail detail)
{
	const char *function = location->symbol ?: location->function;
	const char *kernel = function ? "[kernel]" : NULL;
	return (struct tally){
		.count = count,
		.object = location->object ?: kernel,
		.module = location->module,
		.function = detail >= BY_FUNCTION ? function : NULL,
		.file = detail >= BY_LINE ? location->file : NULL,
		.line = detail >= BY_LINE ? location->line : 0,
		.addr = detail >= BY_ADDRESS ? location->addr : 0,
	};
}

static int compare_keys(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;
	int order = td_text_compare(a->function, b->function) ?: td_text_compare(a->object, b->object);
	order = order ?: td_text_compare(a->module, b->module) ?: td_text_compare(a->file, b->file);
	return order ?: td_compare(a->line, b->line) ?: td_compare(a->addr, b->addr);
}

TD_DEFINE_ORDER(compare_counts, struct tally, td_compare(b->count, a->count) ?: compare_keys(a, b));

static struct td_error *rank(struct ranking *ranking)
{
	td_map_each(slot, &ranking->by_location) {
		const struct td_location *location = (const void *)(uintptr_t)slot->key;
		int64_t count = *(int64_t *)slot->value;
		TD_TRY(td_vec_push(&ranking->tallies, tally_of(location, count, ranking->detail)));
		ranking->unnamed += location->function ? 0 : count;
	}
	td_vec_sort(&ranking->tallies, compare_keys);
	size_t kept = 0;
	td_vec_each(tally, &ranking->tallies) {
		if (kept && !compare_keys(&ranking->tallies.at[kept - 1], tally))
			ranking->tallies.at[kept - 1].count += tally->count;
		else
			ranking->tallies.at[kept++] = *tally;
	}
	ranking->tallies.count = kept;
	td_vec_sort(&ranking->tallies, compare_counts);
	return NULL;
}

/** What a ranking is asked for, and its answer. */
struct job {
	struct td_db *db;
	struct td_model *model;
	struct td_scope scope;
	enum detail detail;
	size_t limit;
	struct td_table *table;
	int64_t total, unnamed;
	size_t rows; // before the limit
};

static void td_drop_job(struct job *job)
{
	td_table_free(job->table);
	td_scope_free(&job->scope);
	td_model_close(job->model);
}

/** With @by_event, the rows end with the event that they are of. */
static struct td_error *start_table(struct job *job, bool by_event)
{
	struct td_column shown[td_countof(columns) + 1];
	size_t count = details[job->detail].columns;
	memcpy(shown, columns, sizeof(columns));
	shown[count] = (struct td_column){ "event" };
	return td_table_new(shown, count + by_event, job->db->ticks, &job->table);
}

static struct td_error *add_ranking(struct job *job, struct td_reading *reading, enum td_field_use use,
				    bool kernel_only, const char *event)
{
	td_scoped(ranking) struct ranking ranking = { job->detail };
	TD_TRY(count_rows(job->db, reading, use, kernel_only, &ranking) ?: rank(&ranking));
	job->total += ranking.total;
	job->unnamed += ranking.unnamed;
	job->rows += ranking.tallies.count;
	for (size_t i = 0; i < ranking.tallies.count && (!job->limit || i < job->limit); i++) {
		const struct tally *tally = &ranking.tallies.at[i];
		char addr[sizeof("0x0123456789abcdef")];
		snprintf(addr, sizeof(addr), "0x%" PRIx64, tally->addr);
		struct td_value row[td_countof(columns) + 1] = {
			td_integer(tally->count),
			td_real(100.0 * tally->count / ranking.total),
			td_text(tally->object),
			td_text(tally->module),
			td_text(tally->function),
			td_text(tally->file),
			td_integer_if_known(tally->line ?: TD_UNKNOWN),
			td_text(addr),
		};
		row[details[job->detail].columns] = td_text(event);
		TD_TRY(td_table_add_row(job->table, row, td_table_column_count(job->table)));
	}
	return NULL;
}

/** Samples of different events count different things, so each event is ranked by itself. */
static struct td_error *rank_samples(struct job *job)
{
	td_scoped(vec) td_stacked_types types = { 0 };
	TD_TRY(td_model_stacked_types(job->model, &types));
	size_t sampled = 0;
	td_vec_each(type, &types)
		sampled += type->is_sample;
	if (!sampled)
		return td_error_new(TD_E_NOT_FOUND, "%s: no samples; record with: perf record -g",
				    job->db->name);
	TD_TRY(start_table(job, sampled > 1));
	td_vec_each(type, &types) {
		td_scoped(reading) struct td_reading reading = { 0 };
		if (type->is_sample)
			TD_TRY(td_model_read_stacked_events(&reading, job->model, type, &job->scope)
				       ?: add_ranking(job, &reading, TD_USE_INSTRUCTION, false, type->name));
	}
	return NULL;
}

static struct td_error *find_table(const struct job *job, const char *event, struct td_buf *table)
{
	TD_TRY(td_db_event_table(job->db, event, table));
	td_scoped(vec) td_stacked_types types = { 0 };
	if (!table->size)
		TD_TRY(td_model_stacked_types(job->model, &types));
	td_vec_each(type, &types)
		if (!strcmp(type->table_name, event))
			td_buf_puts(table, event);
	if (!table->size)
		return td_error_new(TD_E_NOT_FOUND, "%s: no %s events; record with: trace-cmd record -e %s",
				    job->db->name, event, event);
	return td_buf_check(table);
}

static struct td_error *rank_field(struct job *job, const char *text)
{
	const char *dot = text ? strrchr(text, '.') : NULL;
	if (!dot || dot == text || !dot[1])
		return td_error_new(TD_E_INVALID,
				    "--top takes samples, or EVENT.FIELD such as kmalloc.call_site");
	if (job->detail == BY_CALLER)
		return td_error_new(TD_E_INVALID, "--by caller goes with --top samples");
	td_scoped(free) char *event = strndup(text, dot - text);
	td_scoped(buf) struct td_buf table = { 0 }, column = { 0 }, others = { 0 };
	TD_TRY(event ? find_table(job, event, &table) : td_error_nomem());
	TD_TRY(td_model_number_column(job->model, table.data, dot + 1, &column, &others));
	if (!column.size)
		return td_error_new(TD_E_NOT_FOUND, "%s: %s has no number \"%s\"; it has: %s", job->db->name,
				    table.data, dot + 1, others.size ? others.data : "none");
	bool kernel_only;
	td_scoped(reading) struct td_reading reading = { 0 };
	TD_TRY(td_resolver_spaces_overlap(job->db->resolver, &kernel_only) ?: start_table(job, false));
	TD_TRY(td_model_read_addresses(&reading, job->model, table.data, column.data, &job->scope));
	return add_ranking(job, &reading, td_field_use_of(dot + 1), kernel_only, NULL);
}

struct td_error *td_symbol_top(struct td_db *db, const struct td_symbol_top_options *options,
			       struct td_table **table)
{
	struct td_symbol_top_options ours;
	TD_TRY(td_options_copy(&ours, sizeof(ours), options));
	td_scoped(job) struct job job = { db, .limit = ours.limit };
	TD_TRY(parse_detail(ours.by ?: "function", &job.detail));
	TD_TRY(td_model_open(db->sqlite, &job.model) ?: td_scope_resolve(db, &ours.selection, &job.scope));
	bool of_samples = ours.field && !strcmp(ours.field, "samples");
	TD_TRY(of_samples ? rank_samples(&job) : rank_field(&job, ours.field));
	TD_TRY(td_table_set_title(job.table, "%s by %s: %s %s", ours.field, details[job.detail].name,
				  td_count_text(job.total).text, of_samples ? "samples" : "events"));
	if (td_table_row_count(job.table) < job.rows)
		TD_TRY(td_table_add_note(job.table, "The first %zu of %zu rows.",
					 td_table_row_count(job.table), job.rows));
	if (job.unnamed && job.detail != BY_OBJECT && job.detail != BY_CALLER)
		TD_TRY(td_table_add_note(job.table, "%s of %s addresses are in no known function.",
					 td_count_text(job.unnamed).text, td_count_text(job.total).text));
	*table = td_take(job.table);
	return NULL;
}

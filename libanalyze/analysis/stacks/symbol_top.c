/* Ranking functions, objects, lines or addresses by the events that name them. */
#include "base/arena.h"
#include "base/table.h"
#include "base/text.h"
#include "store/selection.h"
#include "symbol/field_use.h"
#include "symbol/resolver.h"

#include <inttypes.h>
#include <td/units.h>

enum detail {
	BY_OBJECT,
	BY_FUNCTION,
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
	[BY_OBJECT] = { "object", 4 },
	[BY_FUNCTION] = { "function", 5 },
	[BY_LINE] = { "line", 7 },
	[BY_ADDRESS] = { "address", 8 },
};

struct field {
	struct td_buf table, column;
	enum td_field_use use;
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

static void td_drop_field(struct field *field)
{
	td_buf_free(&field->table);
	td_buf_free(&field->column);
}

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
	return td_error_new(TD_E_INVALID, "--by takes function, object, line or address, not \"%s\"", name);
}

static struct td_error *find_column(struct td_db *db, const char *name, struct field *field)
{
	static const char numbers[] = "FROM event_field JOIN event_type AS t ON id = type_id"
				      " WHERE encoding IN ('int', 'uint') AND table_name =";
	TD_TRY(td_sql_text(
		db->sqlite, &field->column,
		"SELECT column_name %s %Q AND (column_name = %Q OR event_field.name = %Q AND element IS NULL)",
		numbers, field->table.data, name, name));
	field->use = td_field_use_of(name);
	if (field->column.size)
		return NULL;
	td_scoped(buf) struct td_buf known = { 0 };
	TD_TRY(td_sql_text(db->sqlite, &known,
			   "SELECT group_concat(column_name, ', ') %s %Q AND column_name NOT GLOB 'common_*'",
			   numbers, field->table.data));
	return td_error_new(TD_E_NOT_FOUND, "%s: %s has no number \"%s\"; it has: %s", db->name,
			    field->table.data, name, known.size ? known.data : "none");
}

static struct td_error *find_field(struct td_db *db, const char *text, struct field *field)
{
	const char *dot = text ? strrchr(text, '.') : NULL;
	if (!dot || dot == text || !dot[1])
		return td_error_new(TD_E_INVALID, "--top takes EVENT.FIELD, such as kmalloc.call_site");
	td_scoped(free) char *event = strndup(text, dot - text);
	if (!event)
		return td_error_nomem();
	TD_TRY(td_db_event_table(db, event, &field->table));
	if (!field->table.size)
		TD_TRY(td_sql_text(db->sqlite, &field->table,
				   "SELECT table_name FROM event_type WHERE table_name = %Q", event));
	if (!field->table.size)
		return td_error_new(TD_E_NOT_FOUND, "%s: no %s events; record with: trace-cmd record -e %s",
				    db->name, event, event);
	return find_column(db, dot + 1, field);
}

static struct td_error *select_rows(struct td_db *db, const struct field *field,
				    const struct td_selection *selection, sqlite3_stmt **rows)
{
	td_scoped(scope) struct td_scope scope = { 0 };
	TD_TRY(td_scope_resolve(db, selection, &scope));
	td_scoped(buf) struct td_buf where = { 0 };
	td_scope_where(&scope,
		       &(struct td_scope_columns){ .ts = "ts",
						   .pid = "common_pid",
						   .comm = "common_comm",
						   .cpu = "common_cpu",
						   .buffer_id = "buffer_id" },
		       &where);
	TD_TRY(td_buf_check(&where));
	return td_sql_prepare(db->sqlite, rows,
			      "SELECT \"%w\" AS td_addr, common_pid, ts FROM \"%w\" WHERE td_addr NOT NULL%s",
			      field->column.data, field->table.data, td_buf_text(&where));
}

static struct td_error *count_location(struct ranking *ranking, const struct td_location *location)
{
	int64_t *count = td_map_get(&ranking->by_location, (uintptr_t)location);
	if (!count) {
		count = td_arena_alloc(&ranking->arena, sizeof(*count));
		if (!count)
			return td_error_nomem();
		TD_TRY(td_map_put(&ranking->by_location, (uintptr_t)location, count));
	}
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
	*location = td_map_get(&ranking->objects, (uintptr_t)path);
	if (*location)
		return NULL;
	struct td_location *object = td_arena_alloc(&ranking->arena, sizeof(*object));
	if (!object)
		return td_error_nomem();
	object->object = path;
	*location = object;
	return td_map_put(&ranking->objects, (uintptr_t)path, object);
}

static struct td_error *count_rows(struct td_db *db, const struct field *field, sqlite3_stmt *rows,
				   struct ranking *ranking)
{
	uint64_t base = 0;
	bool kernel_only;
	TD_TRY(td_resolver_spaces_overlap(db->resolver, &kernel_only));
	if (field->use == TD_USE_RETURN_OFFSET)
		TD_TRY(td_symbol_address(db, "_stext", 0, &base));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		struct td_address address = {
			.addr = base + sqlite3_column_int64(rows, 0),
			.pid = kernel_only ? TD_SYMBOL_ANY : sqlite3_column_int64(rows, 1),
			.ts = sqlite3_column_int64(rows, 2),
			.is_return = field->use >= TD_USE_RETURN && ranking->detail != BY_ADDRESS,
		};
		const struct td_location *location;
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

static int compare_counts(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;
	return td_compare(b->count, a->count) ?: compare_keys(a, b);
}

static struct td_error *rank(struct ranking *ranking)
{
	td_map_each(slot, &ranking->by_location) {
		const struct td_location *location = (const void *)(uintptr_t)slot->key;
		int64_t count = *(int64_t *)slot->value;
		TD_TRY(td_vec_push(&ranking->tallies, tally_of(location, count, ranking->detail)));
		ranking->total += count;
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

static struct td_error *add_rows(const struct ranking *ranking, size_t limit, struct td_table *table)
{
	size_t shown = limit ? td_min(limit, ranking->tallies.count) : ranking->tallies.count;
	for (size_t i = 0; i < shown; i++) {
		const struct tally *tally = &ranking->tallies.at[i];
		char addr[sizeof("0x0123456789abcdef")];
		snprintf(addr, sizeof(addr), "0x%" PRIx64, tally->addr);
		const struct td_value row[] = {
			td_integer(tally->count),
			td_real(100.0 * tally->count / ranking->total),
			td_text(tally->object),
			td_text(tally->module),
			td_text(tally->function),
			td_text(tally->file),
			td_integer_if_known(tally->line ?: TD_UNKNOWN),
			td_text(addr),
		};
		TD_TRY(td_table_add_row(table, row, td_table_column_count(table)));
	}
	if (shown < ranking->tallies.count)
		TD_TRY(td_table_add_note(table, "The first %zu of %zu rows.", shown, ranking->tallies.count));
	if (ranking->unnamed && ranking->detail != BY_OBJECT)
		TD_TRY(td_table_add_note(table, "%s of %s addresses are in no known function.",
					 td_count_text(ranking->unnamed).text,
					 td_count_text(ranking->total).text));
	return NULL;
}

struct td_error *td_symbol_top(struct td_db *db, const struct td_symbol_top_options *options,
			       struct td_table **table)
{
	struct td_symbol_top_options ours;
	TD_TRY(td_options_copy(&ours, sizeof(ours), options));
	td_scoped(ranking) struct ranking ranking = { 0 };
	TD_TRY(parse_detail(ours.by ?: "function", &ranking.detail));
	td_scoped(field) struct field field = { 0 };
	TD_TRY(find_field(db, ours.field, &field));
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(select_rows(db, &field, &ours.selection, &rows));
	TD_TRY(count_rows(db, &field, rows, &ranking));
	TD_TRY(rank(&ranking));
	td_scoped(table) struct td_table *result = NULL;
	TD_TRY(td_table_new(columns, details[ranking.detail].columns, db->ticks, &result));
	TD_TRY(td_table_set_title(result, "%s by %s: %s events", ours.field, details[ranking.detail].name,
				  td_count_text(ranking.total).text));
	TD_TRY(add_rows(&ranking, ours.limit, result));
	*table = td_take(result);
	return NULL;
}

/*
 * temp.events, a virtual table that hides the view of that name and gives the same rows. SQLite cannot seek
 * through a view of many tables in a join, and sorts all of its rows to group or order them.
 */
#include "model/event_scan.h"
#include "sql/call.h"

enum {
	ORDER_SHIFT = TD_EVENTS_COLUMNS, // a plan's number has its columns, and above them its order
};

static const struct {
	unsigned char code;
	const char *text;
} comparisons[] = {
	{ SQLITE_INDEX_CONSTRAINT_EQ, "=" },
	{ SQLITE_INDEX_CONSTRAINT_GT, ">" },
	{ SQLITE_INDEX_CONSTRAINT_GE, ">=" },
	{ SQLITE_INDEX_CONSTRAINT_LT, "<" },
	{ SQLITE_INDEX_CONSTRAINT_LE, "<=" },
	{ SQLITE_INDEX_CONSTRAINT_NE, "!=" },
	{ SQLITE_INDEX_CONSTRAINT_GLOB, "GLOB" },
	{ SQLITE_INDEX_CONSTRAINT_LIKE, "LIKE" },
	{ 0, "IN" },
};

enum {
	IN_LIST = td_countof(comparisons) - 1,
};

/* A correlated subquery opens a cursor for each row, so scans and their statements outlive cursors. */
struct kept_scan {
	struct td_event_scan scan;
	struct kept_scan *next;
	bool in_use;
	int number;
	char text[]; // of its plan: for each term, the digits of its column and of its comparison
};

struct table {
	sqlite3_vtab base;
	sqlite3 *sqlite;
	struct td_event_tables tables;
	struct kept_scan *scans;
	size_t cursors;
};

struct cursor {
	sqlite3_vtab_cursor base;
	struct kept_scan *kept; // NULL before the first search
};

static int connect_table(sqlite3 *sqlite, void *unused, int count, const char *const *arguments,
			 sqlite3_vtab **base, char **message)
{
	(void)unused, (void)count;
	if (strcmp(arguments[1], "temp") != 0) // or a file could make it read itself
		return td_sql_status(message,
				     td_error_new(TD_E_INVALID, "td_events can be used only in temp"));
	int status =
		sqlite3_declare_vtab(sqlite, "CREATE TABLE x (ts INTEGER, eid INTEGER, buffer_id INTEGER,"
					     " cpu INTEGER, pid INTEGER, comm TEXT, utid INTEGER, name)");
	struct table *table = status ? NULL : calloc(1, sizeof(*table));
	if (!table)
		return status ?: SQLITE_NOMEM;
	sqlite3_vtab_config(sqlite, SQLITE_VTAB_INNOCUOUS);
	table->sqlite = sqlite;
	*base = &table->base;
	return SQLITE_OK;
}

/* With one function for both, the module would also be a table that any view could name. */
static int create_table(sqlite3 *sqlite, void *unused, int count, const char *const *arguments,
			sqlite3_vtab **base, char **message)
{
	return connect_table(sqlite, unused, count, arguments, base, message);
}

static int disconnect_table(sqlite3_vtab *base)
{
	struct table *table = (struct table *)base;
	for (struct kept_scan *kept; (kept = table->scans); free(kept)) {
		table->scans = kept->next;
		td_event_scan_free(&kept->scan);
	}
	td_event_tables_free(&table->tables);
	free(table);
	return SQLITE_OK;
}

static int load(struct table *table)
{
	struct td_error *error =
		table->tables.model ? NULL : td_event_tables_open(table->sqlite, &table->tables);
	if (error)
		td_event_tables_free(&table->tables);
	return td_sql_status(&table->base.zErrMsg, error);
}

/*
 * SQLite starts a search for each value of an IN list, and each would read every table. From 3.38 on, it
 * tells which terms are such lists, and can hand one over whole.
 */
#if SQLITE_VERSION_NUMBER >= 3038000
static bool is_list(sqlite3_index_info *info, int term, bool take_whole)
{
	return sqlite3_libversion_number() >= 3038000 && sqlite3_vtab_in(info, term, take_whole);
}

static uint64_t bits_of_list(sqlite3_value *list)
{
	uint64_t bits = 0;
	sqlite3_value *item;
	int status = sqlite3_vtab_in_first(list, &item);
	for (; status == SQLITE_OK; status = sqlite3_vtab_in_next(list, &item))
		bits |= UINT64_C(1) << (sqlite3_value_int64(item) & 63);
	return status == SQLITE_DONE ? bits : UINT64_MAX;
}
#else
#define is_list(info, term, take_whole) false
#define bits_of_list(list) UINT64_MAX
#endif

static enum td_events_order choose_order(sqlite3_index_info *info)
{
	const struct sqlite3_index_orderby *by = info->aOrderBy;
	if (info->nOrderBy == 1 && by->iColumn == TD_EVENTS_NAME)
		info->orderByConsumed = !by->desc;
	if (!info->nOrderBy || by->iColumn != TD_EVENTS_TS ||
	    (info->nOrderBy > 1 && (by[1].iColumn != TD_EVENTS_EID || by[1].desc != by->desc)))
		return TD_EVENTS_BY_NAME;
	info->orderByConsumed = true;
	return by->desc ? TD_EVENTS_BACKWARD : TD_EVENTS_FORWARD;
}

/* The share of all rows that a term leaves to be read. Repeated searches by other columns get an index. */
static double share_read(const struct td_event_tables *tables, int column, const char *comparison)
{
	bool is_equality = *comparison == '=';
	if (column == TD_EVENTS_TS)
		return is_equality ? 1e-9 : strchr("<>", *comparison) ? 0.25 : 1;
	if (column == TD_EVENTS_NAME)
		return is_equality ? 1 / (1 + (double)tables->all.count) : 0.5;
	return is_equality ? 0.05 : 1;
}

/* SQLite still tests each condition itself, so a term only has to keep every row that meets it. */
static int plan(sqlite3_vtab *base, sqlite3_index_info *info)
{
	struct table *table = (struct table *)base;
	int status = load(table);
	if (status)
		return status;
	char text[2 * TD_MAX_EVENTS_TERMS + 1] = { 0 };
	double rows = (double)table->tables.rows;
	bool has_start = false, has_end = false;
	for (int i = 0, used = 0; i < info->nConstraint && used < TD_MAX_EVENTS_TERMS; i++) {
		const struct sqlite3_index_constraint *term = &info->aConstraint[i];
		size_t how = 0;
		while (how < td_countof(comparisons) && comparisons[how].code != term->op)
			how++;
		if (!term->usable || term->iColumn < 0 || how == td_countof(comparisons) ||
		    sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY") != 0)
			continue;
		if (term->iColumn != TD_EVENTS_TS && term->iColumn != TD_EVENTS_NAME &&
		    is_list(info, i, term->iColumn != TD_EVENTS_COMM)) {
			if (term->iColumn == TD_EVENTS_COMM)
				continue;
			how = IN_LIST;
		}
		sprintf(strchr(text, '\0'), "%c%c", '0' + term->iColumn, (char)('0' + how));
		info->aConstraintUsage[i].argvIndex = ++used;
		rows *= share_read(&table->tables, term->iColumn, comparisons[how].text);
		has_start |= term->iColumn == TD_EVENTS_TS && *comparisons[how].text == '>';
		has_end |= term->iColumn == TD_EVENTS_TS && *comparisons[how].text == '<';
	}
	const double share_of_a_window = 1e-4;
	rows *= has_start && has_end ? share_of_a_window : 1;
	info->estimatedRows = (int64_t)rows + 1;
	info->estimatedCost = 3 * rows + (double)table->tables.all.count + 1;
	info->idxNum = (int)(info->colUsed & ((1U << ORDER_SHIFT) - 1)) | (int)choose_order(info)
										  << ORDER_SHIFT;
	info->idxStr = sqlite3_mprintf("%s", text);
	info->needToFreeIdxStr = true;
	return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **cursor)
{
	struct cursor *made = calloc(1, sizeof(*made));
	if (!made)
		return SQLITE_NOMEM;
	((struct table *)base)->cursors++;
	*cursor = &made->base;
	return SQLITE_OK;
}

static void release_scan(struct cursor *cursor)
{
	if (!cursor->kept)
		return;
	td_event_scan_stop(&cursor->kept->scan, false);
	td_take(cursor->kept)->in_use = false;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
	struct table *table = (struct table *)base->pVtab;
	release_scan((struct cursor *)base);
	free(base);
	if (--table->cursors)
		return SQLITE_OK;
	for (struct kept_scan *kept = table->scans; kept; kept = kept->next)
		td_event_scan_stop(&kept->scan, true);
	td_event_tables_drop_copy(&table->tables);
	return SQLITE_OK;
}

static struct kept_scan *take_scan(struct table *table, int number, const char *text)
{
	struct kept_scan *kept = table->scans;
	while (kept && (kept->in_use || kept->number != number || strcmp(kept->text, text) != 0))
		kept = kept->next;
	if (kept)
		return kept;
	size_t size = strlen(text) + 1;
	kept = malloc(sizeof(*kept) + size);
	if (!kept)
		return NULL;
	struct td_events_plan made = { number & ((1U << ORDER_SHIFT) - 1), number >> ORDER_SHIFT };
	for (const char *at = text; *at; at += 2)
		made.terms[made.term_count++] =
			(struct td_events_term){ at[0] - '0', comparisons[at[1] - '0'].text };
	*kept = (struct kept_scan){ { &table->tables, made }, table->scans, .number = number };
	memcpy(kept->text, text, size);
	return table->scans = kept;
}

static int start(sqlite3_vtab_cursor *base, int number, const char *text, int count,
		 sqlite3_value **arguments)
{
	struct cursor *cursor = (struct cursor *)base;
	release_scan(cursor);
	cursor->kept = take_scan((struct table *)base->pVtab, number, text);
	if (!cursor->kept)
		return SQLITE_NOMEM;
	cursor->kept->in_use = true;
	struct td_value values[TD_MAX_EVENTS_TERMS];
	for (int i = 0; i < count; i++)
		values[i] = cursor->kept->scan.plan.terms[i].comparison == comparisons[IN_LIST].text
				    ? td_integer((int64_t)bits_of_list(arguments[i]))
				    : td_sql_value_of(arguments[i]);
	return load((struct table *)base->pVtab)
		       ?: td_sql_status(&base->pVtab->zErrMsg,
					td_event_scan_start(&cursor->kept->scan, values));
}

static struct td_event_scan *scan_of(sqlite3_vtab_cursor *base)
{
	return &((struct cursor *)base)->kept->scan;
}

static int next(sqlite3_vtab_cursor *base)
{
	struct td_event_scan *scan = scan_of(base);
	if (!scan->left)
		return td_sql_status(&base->pVtab->zErrMsg, td_event_scan_next(scan));
	scan->left--;
	return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
	return scan_of(base)->at_end;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
	const struct td_event_scan *scan = scan_of(base);
	if (column == TD_EVENTS_NAME && scan->table)
		sqlite3_result_text(context, scan->table->name, (int)scan->table->name_size, SQLITE_STATIC);
	else if (scan->row)
		sqlite3_result_value(context, sqlite3_column_value(scan->row, column));
	return SQLITE_OK;
}

/* SQLite needs it to give a row only once when it meets both sides of an OR. */
static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
	const struct td_event_scan *scan = scan_of(base);
	*rowid = scan->row ? sqlite3_column_int64(scan->row, TD_EVENTS_EID)
			   : scan->left * (int64_t)scan->tables->all.count +
				     (scan->table - scan->tables->all.at);
	return SQLITE_OK;
}

const sqlite3_module td_events_module = {
	.xCreate = create_table,
	.xConnect = connect_table,
	.xBestIndex = plan,
	.xDisconnect = disconnect_table,
	.xDestroy = disconnect_table,
	.xOpen = open_cursor,
	.xClose = close_cursor,
	.xFilter = start,
	.xNext = next,
	.xEof = is_at_end,
	.xColumn = give_column,
	.xRowid = give_rowid,
};

void td_sql_hide_events_view(sqlite3 *sqlite, bool hide)
{
	int64_t is_ours;
	td_scoped(error) struct td_error *error =
		td_sql_integer(sqlite, &is_ours,
			       "SELECT sql = %Q FROM sqlite_temp_master WHERE name = 'events' COLLATE NOCASE",
			       TD_EVENTS_TABLE_SQL);
	if (!error && hide && is_ours == TD_UNKNOWN && td_has_events_view(sqlite))
		error = td_sql_exec(sqlite, "CREATE VIRTUAL TABLE temp.events USING td_events");
	else if (!error && !hide && is_ours == 1)
		error = td_sql_exec(sqlite, "DROP TABLE temp.events");
}

/* Samples that are the rows of a user's query. */
#include "analysis/latency/kinds.h"

#include "analysis/latency/shown_fields.h"
#include "model/samples/feed.h"

#include <ctype.h>
#include <math.h>
#include <td/units.h>

enum column {
	TS,
	DUR,
	UTID,
	PID,
	CPU,
	NAME,
	QUALITY,
	BUFFER,
	COLUMNS,
};

static const char *const column_names[COLUMNS] = { "ts",  "dur",  "utid",    "pid",
						   "cpu", "name", "quality", "buffer_id" };

struct answer {
	struct td_feed *feed;
	sqlite3_stmt *rows;
	int columns[COLUMNS], field_columns[TD_MAX_FIELDS], sum_column; // -1 for one that the query lacks
	struct td_shown_fields fields;
	struct td_buf packed;
	td_loss_list losses;
	td_thread_list threads; // by pid, once a row has one
};

static void td_drop_answer(struct answer *answer)
{
	sqlite3_finalize(answer->rows);
	td_shown_fields_free(&answer->fields);
	td_buf_free(&answer->packed);
	td_vec_free(&answer->losses);
	td_vec_free(&answer->threads);
}

static bool starts_with_word(const char *text, const char *word)
{
	size_t size = strlen(word);
	return !strncasecmp(text, word, size) && text[size] && !isalnum((unsigned char)text[size]) &&
	       !strchr("_:.[", text[size]);
}

bool td_is_query(const char *text)
{
	return starts_with_word(text, "select") || starts_with_word(text, "with");
}

static struct td_error *prepare(struct td_db *db, const char *sql, sqlite3_stmt **rows)
{
	const char *rest;
	if (sqlite3_prepare_v2(db->sqlite, sql, -1, rows, &rest) != SQLITE_OK) {
		const char *message = sqlite3_errmsg(db->sqlite);
		if (sqlite3_errcode(db->sqlite) != SQLITE_ERROR)
			return td_error_sqlite(db->sqlite);
		return td_error_new(strstr(message, "no such table") == message ? TD_E_NOT_FOUND
										: TD_E_INVALID,
				    "%s", message);
	}
	// symbol_option() is the one function that changes something.
	if (!sqlite3_stmt_readonly(*rows) || strcasestr(sql, "symbol_option"))
		return td_error_new(TD_E_INVALID, "its SQL may only read");
	rest += strspn(rest, "; \t\r\n");
	if (*rest)
		return td_error_new(TD_E_INVALID, "it may have only one statement, and \"%.30s\" follows",
				    rest);
	if (sqlite3_bind_parameter_count(*rows))
		return td_error_new(TD_E_INVALID, "its SQL has a parameter, which nothing gives a value");
	return NULL;
}

static int find_column(sqlite3_stmt *rows, const char *name)
{
	for (int column = 0; column < sqlite3_column_count(rows); column++)
		if (!sqlite3_stricmp(sqlite3_column_name(rows, column), name))
			return column;
	return -1;
}

static struct td_error *require_column(sqlite3_stmt *rows, const char *name, int *column)
{
	*column = find_column(rows, name);
	if (*column >= 0)
		return NULL;
	td_scoped(buf) struct td_buf names = { 0 };
	for (int each = 0; each < sqlite3_column_count(rows); each++)
		td_buf_printf(&names, "%s%s", each ? ", " : "", sqlite3_column_name(rows, each));
	return td_error_new(TD_E_INVALID, "its query has no column %s, only %s; name one with AS %s", name,
			    td_buf_text(&names), name);
}

static struct td_error *find_columns(struct answer *answer)
{
	const struct td_latency_query *query = answer->feed->query;
	for (enum column column = 0; column < COLUMNS; column++)
		answer->columns[column] = find_column(answer->rows, column_names[column]);
	TD_TRY(require_column(answer->rows, "ts", &answer->columns[TS]));
	TD_TRY(require_column(answer->rows, "dur", &answer->columns[DUR]));
	for (size_t i = 0; query->fields[i]; i++)
		TD_TRY(require_column(answer->rows, td_field_own_name(query->fields[i]),
				      &answer->field_columns[i]));
	answer->sum_column = -1;
	return query->sum ? require_column(answer->rows, query->sum, &answer->sum_column) : NULL;
}

static struct td_error *read_integer(sqlite3_stmt *rows, int column, int64_t *integer)
{
	struct td_value value = column < 0 ? td_null() : td_sql_value(rows, column);
	if (value.type == TD_INTEGER)
		*integer = value.integer;
	else if (value.type == TD_REAL && fabs(value.real) < 0x1p63 && value.real == floor(value.real))
		*integer = (int64_t)value.real;
	else if (value.type != TD_NULL) // a fraction is most likely a time in seconds or milliseconds
		return td_error_new(
			TD_E_INVALID, "its column %s must be a whole number, and is '%.40s' in one row%s",
			sqlite3_column_name(rows, column), td_sql_column_text(rows, column),
			value.type == TD_REAL ? "; times count nanoseconds, and round() drops a fraction"
					      : "");
	return NULL;
}

static const char *read_text(sqlite3_stmt *rows, int column)
{
	return column < 0 ? NULL : (const char *)sqlite3_column_text(rows, column);
}

static struct td_error *read_values(struct answer *answer, struct td_start_values *values)
{
	const struct td_latency_query *query = answer->feed->query;
	TD_TRY(read_integer(answer->rows, answer->sum_column, &values->amount));
	if (!query->fields[0])
		return NULL;
	td_buf_truncate(&answer->packed, 0);
	for (size_t i = 0; query->fields[i]; i++)
		td_value_pack(&answer->packed, td_sql_value(answer->rows, answer->field_columns[i]));
	TD_TRY(td_buf_check(&answer->packed));
	return td_shown_fields_get(&answer->fields, answer->packed.data, answer->packed.size,
				   &values->fields);
}

TD_DEFINE_ORDER(by_pid_and_start, struct td_thread_row,
		td_compare(a->pid, b->pid) ?: td_compare(a->start_ts, b->start_ts));

/* A query may name its thread by a pid, which several can have had in turn. Each CPU has its own pid 0. */
static struct td_error *find_thread(struct answer *answer, struct td_sample *sample)
{
	int64_t pid = 0;
	if (answer->columns[UTID] < 0)
		TD_TRY(read_integer(answer->rows, answer->columns[PID], &pid));
	if (!pid)
		return NULL;
	td_thread_list *threads = &answer->threads;
	if (!threads->count) {
		TD_TRY(td_model_threads(answer->feed->model, threads));
		td_vec_sort(threads, by_pid_and_start);
	}
	size_t at = td_vec_bisect(
		thread, threads, thread->pid < pid || (thread->pid == pid && thread->start_ts <= sample->ts));
	if (at && threads->at[at - 1].pid == pid)
		at--;
	if (at < threads->count && threads->at[at].pid == pid)
		sample->utid = threads->at[at].utid;
	return NULL;
}

static struct td_error *read_sample(struct answer *answer, struct td_sample *sample)
{
	int64_t *const numbers[COLUMNS] = {
		&sample->ts, &sample->dur, &sample->utid, [CPU] = &sample->cpu, [BUFFER] = &sample->buffer_id
	};
	for (enum column column = 0; column < COLUMNS; column++)
		if (numbers[column])
			TD_TRY(read_integer(answer->rows, answer->columns[column], numbers[column]));
	if (sample->ts == TD_UNKNOWN)
		return td_error_new(TD_E_INVALID, "its query gives a row whose ts is NULL");
	if (sample->dur != TD_UNKNOWN && sample->dur < 0)
		return td_error_new(TD_E_INVALID, "its query gives a negative dur, %lld, at %s",
				    (long long)sample->dur,
				    td_time_text(sample->ts, answer->feed->db->ticks).text);
	sample->quality = td_quality_of(read_text(answer->rows, answer->columns[QUALITY]) ?: "exact");
	if (td_losses_overlap(&answer->losses, sample->ts, sample->dur))
		sample->quality = TD_CUT;
	sample->name = read_text(answer->rows, answer->columns[NAME]);
	return td_keep_text(&answer->feed->model->texts, &sample->name);
}

/* Nothing tells which buffers the query reads, so the losses of all that share the main clock count. */
static struct td_error *read_rows(struct td_feed *feed)
{
	td_scoped(answer) struct answer answer = { feed, .fields = { feed->db, NULL, feed->query->fields } };
	TD_TRY(prepare(feed->db, feed->query->kind->sql, &answer.rows));
	TD_TRY(find_columns(&answer));
	TD_TRY(td_feed_losses(feed, TD_UNKNOWN, TD_UNKNOWN, &answer.losses));
	feed->ends_with_thread = false;
	int64_t wanted_buffer = feed->scope->buffer_id;
	struct td_error *error = NULL;
	while (td_sql_next(answer.rows, &error)) {
		struct td_start_values values = { .amount = TD_UNKNOWN };
		struct td_sample sample = td_blank_sample;
		sample.buffer_id = wanted_buffer != TD_UNKNOWN ? wanted_buffer : feed->model->main->buffer_id;
		sample.values = &values;
		TD_TRY(read_sample(&answer, &sample));
		TD_TRY(find_thread(&answer, &sample));
		TD_TRY(read_values(&answer, &values));
		if (wanted_buffer == TD_UNKNOWN || sample.buffer_id == wanted_buffer)
			TD_TRY(td_feed_sample(feed, &sample, TD_UNKNOWN));
	}
	return error;
}

static struct td_error *feed_rows(struct td_feed *feed)
{
	return td_error_wrap(read_rows(feed), "the definition of %s", feed->query->kind->name);
}

/* An event that was not recorded has no table. */
static struct td_error *advise(struct td_db *db, const struct td_latency_kind *kind, struct td_buf *advice)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	td_scoped(error) struct td_error *error = prepare(db, kind->sql, &rows);
	if (!error || td_error_code(error) != TD_E_NOT_FOUND)
		return td_error_wrap(td_take(error), "the definition of %s", kind->name);
	td_buf_printf(advice,
		      "the query of %s cannot run on this trace (%s). Record the events that it reads",
		      kind->name, td_error_message(error));
	return td_buf_check(advice);
}

struct td_latency_kind td_queried_kind(const char *name, const char *sql)
{
	return (struct td_latency_kind){ name,
					 "Time in the intervals of a query",
					 feed_rows,
					 .traits = TD_KIND_OF_THREAD,
					 .keys = TD_PLAIN_KEYS | TD_BY_FIELDS,
					 .record = "",
					 .advise = advise,
					 .sql = sql };
}

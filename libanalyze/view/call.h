/* One request of the page in progress: its parameters, and the JSON that answers it. */
#pragma once

#include "base/table.h"
#include "view/session.h"

struct td_view_call {
	struct td_view_session *session;
	struct td_db *db; // the session's, like the model
	struct td_model *model;
	struct td_db *host; // in a call about a guest whose host was given; else NULL
	struct td_buf *out;
};

/** NULL if the parameter is absent or empty. */
const char *td_view_text(const struct td_view_call *call, const char *name);
/** Fails if the parameter is not a decimal integer. */
struct td_error *td_view_integer(const struct td_view_call *call, const char *name, int64_t *integer);
/** The same for any text. */
struct td_error *td_view_parse_integer(const char *text, int64_t *integer);

/**
 * Append JSON, after a comma where one is due. In @format ' stands for ", %s is a string, %jd an int64_t and
 * %d a bool. NULL and TD_UNKNOWN are null.
 */
void td_view_json(struct td_buf *out, const char *format, ...) TD_PRINTF(2, 3);
/** NAN is null. */
void td_view_put_real(struct td_buf *out, double real);
/** An object with the table's columns, its rows as values and as text for people, and its notes. */
void td_view_put_table(struct td_buf *out, const struct td_table *table);

/* What the page can ask: one for each row of the routes in view.c. */
typedef struct td_error *td_view_handler(const struct td_view_call *call);
td_view_handler td_view_about, td_view_threads, td_view_fields, td_view_tracks, td_view_pick, td_view_range,
	td_view_why, td_view_findings, td_view_latency, td_view_events, td_view_sql;

/* The rows of tdlat, and the events of tdshow. */
#include "view/call.h"

#include <td/latency.h>
#include <td/show.h>

enum {
	MOST_ROWS = 200,
	EVENTS_AROUND = 60,
};

/* The statistics of a kind, or with "worst" its longest samples. */
struct td_error *td_view_latency(const struct td_view_call *call)
{
	struct td_latency_options options = TD_OPTIONS(
		td_latency_options, .kind = td_view_text(call, "kind"), .limit = MOST_ROWS,
		.selection = { .from = td_view_text(call, "from"), .to = td_view_text(call, "to") });
	td_scoped(table) struct td_table *table = NULL;
	TD_TRY((td_view_text(call, "worst") ? td_latency_worst : td_latency_statistics)(call->db, &options,
											&table));
	td_view_put_table(call->out, table);
	return NULL;
}

/* The events on either side of a time, as tdshow gives them in JSON. */
struct td_error *td_view_events(const struct td_view_call *call)
{
	const char *events[] = { td_view_text(call, "event"), NULL };
	const char *filters[] = { td_view_text(call, "filter"), NULL };
	struct td_show_options options = TD_OPTIONS(
		td_show_options, .events = events[0] ? events : NULL, .filters = filters[0] ? filters : NULL,
		.context = EVENTS_AROUND, .around = td_view_text(call, "around") ?: "+0",
		.selection = { .pids = td_view_text(call, "pid"), .cpus = td_view_text(call, "cpu") });
	td_scoped(free) char *text = NULL;
	size_t size = 0;
	FILE *out = TD_NEED(open_memstream(&text, &size));
	struct td_error *error = td_show_events(call->db, &options,
						&TD_OPTIONS(td_print_options, .format = TD_FORMAT_JSON), out);
	if (fclose(out) && !error)
		error = td_error_nomem();
	if (!error)
		td_buf_add(call->out, text, size);
	return error;
}

/* Markers as atrace writes them: "B|tgid|name" begins a span, and "E" ends the innermost. */
#include "track/span/labels.h"
#include "track/span/nest.h"

#include <ctype.h>

/* What follows "B|123|"; data is NULL if @line is not such a line. */
static struct td_bytes begun_name(struct td_bytes line)
{
	size_t at = strlen("B|");
	if (line.size <= at || memcmp(line.data, "B|", at) != 0 || !isdigit(line.data[at]))
		return (struct td_bytes){ 0 };
	while (at < line.size && isdigit(line.data[at]))
		at++;
	if (at == line.size || line.data[at] != '|')
		return (struct td_bytes){ 0 };
	return (struct td_bytes){ line.data + at + 1, line.size - at - 1 };
}

static struct td_error *on_line(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct td_bytes line = td_visit_string(visit, 0);
	while (line.size && (line.data[line.size - 1] == '\n' || line.data[line.size - 1] == '\r'))
		line.size--;
	if (line.size && line.data[0] == 'E' && (line.size == 1 || line.data[1] == '|')) {
		const td_nest *nest = td_thread_slot(tracker, visit->thread);
		struct td_span_end end = td_span_end_at(visit, TD_UNKNOWN);
		return td_nest_pop(tracker, nest->count, &end);
	}
	struct td_bytes text = begun_name(line);
	if (!text.data)
		return NULL;
	const struct td_string *name;
	TD_TRY(td_label_from_bytes(tracker, text.data, text.size, &name));
	return td_nest_push(tracker, visit, TD_SPAN_MARKER, name, 0);
}

const struct td_tracker_class td_marker_tracker = {
	.size = sizeof(struct td_span_tracker),
	.subscriptions =
		(const struct td_subscription[]){
			{ "ftrace", "print", { "buf" }, on_line },
			{ 0 },
		},
	.start = td_span_tracker_start,
	TD_NEST_HOOKS,
};

/* What tracker.h lets a tracker ask of the dispatcher. */
#include "base/text.h"
#include "track/core/core.h"

const struct td_string *td_tracking_text(struct td_tracking *tracking, struct td_bytes bytes)
{
	if (!bytes.size)
		return td_strings_add(&tracking->strings, "", 0);
	if (td_text_is_plain(bytes.data, bytes.size))
		return td_strings_add(&tracking->strings, bytes.data, bytes.size);
	struct td_buf *text = &tracking->scratch;
	td_buf_truncate(text, 0);
	td_text_store(text, bytes.data, bytes.size);
	return text->failed ? NULL : td_strings_add(&tracking->strings, text->data, text->size);
}

const struct td_string *td_tracker_text(struct td_tracker *tracker, struct td_bytes bytes)
{
	return td_tracking_text(tracker->tracking, bytes);
}

struct td_tracker *td_tracker_find(const struct td_tracker *tracker, const struct td_tracker_class *class)
{
	td_vec_each(other, &tracker->tracking->trackers)
		if (other->class == class)
			return other->state;
	return NULL;
}

unsigned td_switch_buffer(const struct td_tracker *tracker)
{
	return tracker->tracking->survey.switch_buffer;
}

bool td_same_clock(const struct td_tracker *tracker, unsigned buffer, unsigned other)
{
	const unsigned *clock_ids = tracker->tracking->survey.clock_ids;
	return clock_ids[buffer] == clock_ids[other];
}

int64_t td_first_ts(const struct td_tracker *tracker)
{
	return tracker->tracking->main_first_ts;
}

int64_t td_last_ts(const struct td_tracker *tracker)
{
	return tracker->tracking->main_last_ts;
}

bool td_describes_event(const struct td_tracker *tracker, const char *name)
{
	td_vec_each(type, &tracker->info->types)
		if (!strcmp(type->name, name))
			return true;
	return false;
}

void td_tracker_call_at(struct td_tracker *tracker, int64_t ts)
{
	tracker->tracking->due_ts = ts;
}

struct td_error *td_tracker_outbox(struct td_tracker *tracker, enum td_posted_table table, const char *name,
				   size_t row_size, td_row_writer_fn *write, struct td_outbox **outbox)
{
	*outbox = &tracker->tracking->outboxes[table];
	**outbox = (struct td_outbox){ .row_size = row_size, .write = write };
	return td_loader_sink(tracker->options->loader, name, &(*outbox)->sink);
}

/* A trace for Perfetto: whether it can be exported at all, and its parts in their order. */
#include "export/perfetto.h"

static struct td_error *check_clock(struct td_perfetto *perfetto)
{
	const char *name = perfetto->db->name;
	const struct td_buffer_row *first = NULL;
	bool mixed = false, ticks = false, negative = false;
	td_vec_each(cpu, &perfetto->model->cpus) {
		const struct td_buffer_row *buffer = td_model_buffer(perfetto->model, cpu->buffer_id);
		if (cpu->events <= 0 || !buffer || !td_perfetto_has_buffer(perfetto, cpu->buffer_id))
			continue;
		first = first ?: buffer;
		mixed |= buffer->clock_id != first->clock_id;
		ticks |= buffer->ticks;
		negative |= cpu->first_ts < 0 && cpu->first_ts != TD_UNKNOWN;
	}
	if (mixed)
		return td_error_new(
			TD_E_UNSUPPORTED,
			"%s: its buffers have different clocks, and Perfetto has one timeline; choose "
			"one with --buffer (tdshow --info lists them)",
			name);
	if (ticks)
		return td_error_new(TD_E_UNSUPPORTED,
				    "%s: its clock counts ticks, which Perfetto would show as nanoseconds; "
				    "convert them with tdimport --clock-hz",
				    name);
	if (negative)
		return td_error_new(TD_E_UNSUPPORTED, "%s: it has negative times, which Perfetto drops",
				    name);
	return NULL;
}

/* With a track of its own in it, even the export of an empty trace is a file that Perfetto knows. */
static struct td_error *write_title(struct td_perfetto *perfetto)
{
	uint64_t track;
	return td_perfetto_add_track(
		perfetto, (struct td_perfetto_track){ .name = basename(perfetto->db->name) }, &track);
}

struct td_error *td_write_perfetto(const struct td_export_job *job)
{
	static struct td_error *(*const steps[])(struct td_perfetto *) = {
		check_clock,	    write_title,	 td_perfetto_threads,
		td_perfetto_losses, td_perfetto_events,	 td_perfetto_scheduling,
		td_perfetto_spans,  td_perfetto_defined, td_perfetto_counters,
		td_perfetto_flush,
	};
	struct td_perfetto perfetto = { job->db, job, .bundle_cpu = TD_UNKNOWN };
	struct td_error *error = td_model_open(job->db->sqlite, &perfetto.model);
	for (size_t i = 0; i < td_countof(steps) && !error; i++)
		error = steps[i](&perfetto);
	td_buf_free(&perfetto.out);
	td_vec_free(&perfetto.threads);
	td_vec_free(&perfetto.names);
	td_model_close(perfetto.model);
	return error;
}

/* After the first packet's size come our sequence, the time 0, and the title's descriptor. */
bool td_is_perfetto_export(const char *head, size_t size)
{
	static const char title[] = "\x50\x01\x40\x00\xe2\x03";
	return size > 16 && *head == '\n' &&
	       memcmp(head + (head[1] & 0x80 ? 3 : 2), title, sizeof(title) - 1) == 0;
}

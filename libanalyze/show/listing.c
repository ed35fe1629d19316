#include "show/listing.h"

#include "print/fields_text.h"
#include "render/cell.h"
#include "render/characters.h"
#include "render/escape.h"

#include <inttypes.h>
#include <td/units.h>

/* The widths of trace-cmd's columns. */
enum {
	COMM_WIDTH = 16,
	TIME_WIDTH = 15,
	NAME_WIDTH = 20,
};

#define BOLD "\033[1m"
#define RED "\033[31m"
#define PLAIN "\033[0m"

/* Only a merge has the first, and only JSON the last. */
static const struct td_column columns[] = {
	{ "trace" }, { "ts", TD_COLUMN_TIME },
	{ "eid" },   { "buffer" },
	{ "cpu" },   { "pid" },
	{ "comm" },  { "name" },
	{ "text" },  { "fields", TD_COLUMN_JSON },
};

static const char *label_of(const struct td_event_listing *listing, const struct td_shown_trace *trace)
{
	return listing->names_folders ? trace->db->name : basename(trace->db->name);
}

static size_t wider(size_t width, const char *text)
{
	size_t needed = text ? td_text_width(text, strlen(text)) : 0;
	return td_max(width, needed);
}

struct td_error *td_listing_start(struct td_event_listing *listing, const struct td_shown_traces *traces)
{
	bool merges = traces->all.count > 1;
	td_vec_each(trace, &traces->all)
		for (const struct td_shown_trace *other = traces->all.at; other < trace; other++)
			listing->names_folders |=
				strcmp(basename(trace->db->name), basename(other->db->name)) == 0;
	td_vec_each(trace, &traces->all) {
		listing->trace_width =
			merges ? wider(listing->trace_width ?: 1, label_of(listing, trace)) : 0;
		td_vec_each(buffer, &trace->types.model->buffers)
			listing->buffer_width = wider(listing->buffer_width, buffer->name);
	}
	bool has_fields = listing->writer->print.format == TD_FORMAT_JSON;
	return td_show_writer_start(listing->writer, columns + !merges,
				    td_countof(columns) - !merges - !has_fields);
}

/* Where a line comes from. */
struct origin {
	const struct td_shown_trace *trace;
	const char *buffer;
	bool ticks;
};

static struct origin origin_of(const struct td_shown_trace *trace, int64_t buffer_id)
{
	const struct td_buffer_row *buffer = td_model_buffer(trace->types.model, buffer_id);
	return (struct origin){ trace, buffer && buffer->name ? buffer->name : "", buffer && buffer->ticks };
}

/** @color is NULL for none. */
static void begin_line(struct td_event_listing *listing, struct origin origin, const char *color)
{
	if (color && listing->writer->print.color)
		td_buf_puts(&listing->writer->line, color);
	if (listing->trace_width) {
		td_show_right_aligned(listing->writer, label_of(listing, origin.trace), listing->trace_width);
		td_buf_puts(&listing->writer->line, ": ");
	}
	if (!listing->buffer_width)
		return;
	td_show_right_aligned(listing->writer, origin.buffer, listing->buffer_width);
	td_buf_puts(&listing->writer->line, *origin.buffer ? ": " : "  ");
}

static void put_frames(struct td_buf *line, const char *frames)
{
	while (*frames) {
		size_t size = strcspn(frames, "\n");
		td_buf_putc(line, '\t');
		td_buf_add(line, frames, size + (frames[size] != '\0'));
		frames += size + (frames[size] != '\0');
	}
}

static struct td_error *write_event_line(struct td_event_listing *listing, struct origin origin,
					 const struct td_stored_event *event, bool marked)
{
	const struct td_event_text *text = &listing->text;
	const char *name = event->type->kernel.name;
	struct td_buf *line = &listing->writer->line;
	begin_line(listing, origin, marked ? BOLD : NULL);
	td_show_right_aligned(listing->writer, td_shown_comm(event), COMM_WIDTH);
	td_buf_printf(line, event->lacks_cpu ? "-%-5" PRId64 " [---]" : "-%-5" PRId64 " [%03" PRId64 "]",
		      event->pid, event->cpu);
	td_buf_printf(line, " %*s: ", TIME_WIDTH, td_time_text(event->ts, origin.ticks).text);
	td_put_safely(line, "", name, ": ");
	td_show_pad(listing->writer, strlen(name), NAME_WIDTH);
	td_show_pad(listing->writer, 0, 2 * text->depth);
	if (text->is_stack)
		put_frames(line, td_buf_text(&text->text));
	else
		td_escape_terminal(line, td_buf_text(&text->text), text->text.size);
	return td_show_end_line(listing->writer, marked && listing->writer->print.color ? PLAIN "\n" : "\n");
}

struct td_error *td_listing_event(struct td_event_listing *listing, const struct td_shown_trace *trace,
				  const struct td_stored_event *event, bool marked)
{
	struct origin origin = origin_of(trace, event->buffer_id);
	struct td_event_text *text = &listing->text;
	TD_TRY(td_event_print(trace->printer, event, text));
	if (!listing->writer->printer)
		return write_event_line(listing, origin, event, marked);
	struct td_buf *fields = &listing->writer->word;
	td_buf_truncate(fields, 0);
	if (listing->writer->print.format == TD_FORMAT_JSON)
		td_put_fields_json(fields, event);
	TD_TRY(td_buf_check(fields));
	const struct td_value row[td_countof(columns)] = {
		td_text(trace->db->name),
		td_integer(event->ts),
		td_integer(event->eid),
		td_text(origin.buffer),
		event->lacks_cpu ? td_null() : td_integer(event->cpu),
		td_integer(event->pid),
		td_text(*event->comm ? event->comm : NULL),
		td_text(event->type->kernel.name),
		td_sized_text(td_buf_text(&text->text), text->text.size),
		td_text(td_buf_text(fields)),
	};
	return td_printer_row(listing->writer->printer, row + !listing->trace_width);
}

static void put_extent(struct td_buf *out, const struct td_stored_gap *gap, bool ticks)
{
	if (gap->start_ts != TD_UNKNOWN)
		td_buf_printf(out, " after %s", td_time_text(gap->start_ts, ticks).text);
	if (gap->end_ts != TD_UNKNOWN)
		td_buf_printf(out, "%s before %s", gap->start_ts == TD_UNKNOWN ? "" : ",",
			      td_time_text(gap->end_ts, ticks).text);
}

static void put_json_member(struct td_buf *out, const char *opening, int64_t number)
{
	td_buf_puts(out, opening);
	td_cell_as_json(out, td_integer_if_known(number), TD_COLUMN_PLAIN);
}

static struct td_error *write_gap_row(struct td_event_listing *listing, const struct td_stored_gap *gap,
				      struct origin origin)
{
	td_scoped(buf) struct td_buf text = { 0 };
	td_scoped(buf) struct td_buf fields = { 0 };
	td_put_gap(&text, gap);
	put_extent(&text, gap, origin.ticks);
	put_json_member(&fields, "{\"count\":", gap->count);
	put_json_member(&fields, ",\"start_ts\":", gap->start_ts);
	put_json_member(&fields, ",\"end_ts\":", gap->end_ts);
	td_buf_putc(&fields, '}');
	TD_TRY(td_buf_check(&text) ?: td_buf_check(&fields));
	const struct td_value row[td_countof(columns)] = {
		td_text(origin.trace->db->name),
		td_integer(gap->ts),
		td_null(),
		td_text(origin.buffer),
		td_integer(gap->cpu),
		td_null(),
		td_null(),
		td_text("[lost]"),
		td_text(text.data),
		td_text(fields.data),
	};
	return td_printer_row(listing->writer->printer, row + !listing->trace_width);
}

struct td_error *td_listing_gap(struct td_event_listing *listing, const struct td_shown_trace *trace,
				const struct td_stored_gap *gap)
{
	struct origin origin = origin_of(trace, gap->buffer_id);
	if (listing->writer->printer)
		return write_gap_row(listing, gap, origin);
	begin_line(listing, origin, RED);
	td_buf_printf(&listing->writer->line, "CPU:%" PRId64 " [", gap->cpu);
	td_put_gap(&listing->writer->line, gap);
	td_buf_putc(&listing->writer->line, ']');
	put_extent(&listing->writer->line, gap, origin.ticks);
	return td_show_end_line(listing->writer, listing->writer->print.color ? PLAIN "\n" : "\n");
}

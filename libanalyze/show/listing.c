#include "show/listing.h"

#include "base/file.h"
#include "print/fields_text.h"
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

struct td_event_listing {
	FILE *out;
	struct td_print_options print;
	struct td_printer *printer; // NULL for lines
	size_t trace_width; // 0 for a single trace
	size_t buffer_width; // 0 if there are no instances
	bool names_folders; // because two of the traces' files have one name
	struct td_event_text text;
	struct td_buf line, word;
};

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

struct td_error *td_listing_new(const struct td_shown_traces *traces, const struct td_print_options *print,
				FILE *out, struct td_event_listing **listing)
{
	struct td_event_listing *made = *listing = malloc(sizeof(*made));
	if (!made)
		return td_error_nomem();
	*made = (struct td_event_listing){ out, *print };
	made->print.ticks = traces->whole.ticks;
	bool merges = traces->all.count > 1;
	td_vec_each(trace, &traces->all)
		for (const struct td_shown_trace *other = traces->all.at; other < trace; other++)
			made->names_folders |=
				strcmp(basename(trace->db->name), basename(other->db->name)) == 0;
	td_vec_each(trace, &traces->all) {
		made->trace_width = merges ? wider(made->trace_width ?: 1, label_of(made, trace)) : 0;
		td_vec_each(buffer, &trace->types.model->buffers)
			made->buffer_width = wider(made->buffer_width, buffer->name);
	}
	if (print->format == TD_FORMAT_TABLE)
		return NULL;
	return td_printer_new(columns + !merges,
			      td_countof(columns) - !merges - (print->format != TD_FORMAT_JSON), &made->print,
			      out, &made->printer);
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

static void pad(struct td_buf *line, size_t used, size_t width)
{
	if (used >= width || !td_buf_reserve(line, width - used))
		return;
	memset(line->data + line->size, ' ', width - used);
	line->size += width - used;
	line->data[line->size] = '\0';
}

static void put_right_aligned(struct td_event_listing *listing, const char *text, size_t width)
{
	struct td_buf *word = &listing->word;
	td_buf_truncate(word, 0);
	td_escape_terminal(word, text, strlen(text));
	pad(&listing->line, td_text_width(td_buf_text(word), word->size), width);
	td_buf_add(&listing->line, td_buf_text(word), word->size);
}

/** @color is NULL for none. */
static void begin_line(struct td_event_listing *listing, struct origin origin, const char *color)
{
	td_buf_truncate(&listing->line, 0);
	if (color && listing->print.color)
		td_buf_puts(&listing->line, color);
	if (listing->trace_width) {
		put_right_aligned(listing, label_of(listing, origin.trace), listing->trace_width);
		td_buf_puts(&listing->line, ": ");
	}
	if (!listing->buffer_width)
		return;
	put_right_aligned(listing, origin.buffer, listing->buffer_width);
	td_buf_puts(&listing->line, *origin.buffer ? ": " : "  ");
}

static struct td_error *end_line(struct td_event_listing *listing, bool colored)
{
	td_buf_puts(&listing->line, colored && listing->print.color ? PLAIN "\n" : "\n");
	TD_TRY(td_buf_check(&listing->line) ?: td_buf_check(&listing->word));
	return td_stream_write(listing->out, listing->line.data, listing->line.size);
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
	struct td_buf *line = &listing->line;
	begin_line(listing, origin, marked ? BOLD : NULL);
	put_right_aligned(listing, !event->pid ? "<idle>" : *event->comm ? event->comm : "<...>", COMM_WIDTH);
	td_buf_printf(line, event->lacks_cpu ? "-%-5" PRId64 " [---]" : "-%-5" PRId64 " [%03" PRId64 "]",
		      event->pid, event->cpu);
	td_buf_printf(line, " %*s: ", TIME_WIDTH, td_time_text(event->ts, origin.ticks).text);
	td_escape_terminal(line, name, strlen(name));
	td_buf_puts(line, ": ");
	pad(line, strlen(name), NAME_WIDTH);
	pad(line, 0, 2 * text->depth);
	if (text->is_stack)
		put_frames(line, td_buf_text(&text->text));
	else
		td_escape_terminal(line, td_buf_text(&text->text), text->text.size);
	return end_line(listing, marked);
}

struct td_error *td_listing_event(struct td_event_listing *listing, const struct td_shown_trace *trace,
				  const struct td_stored_event *event, bool marked)
{
	struct origin origin = origin_of(trace, event->buffer_id);
	struct td_event_text *text = &listing->text;
	TD_TRY(td_event_print(trace->printer, event, text));
	if (!listing->printer)
		return write_event_line(listing, origin, event, marked);
	struct td_buf *fields = &listing->word;
	td_buf_truncate(fields, 0);
	if (listing->print.format == TD_FORMAT_JSON)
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
	return td_printer_row(listing->printer, row + !listing->trace_width);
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
	if (number == TD_UNKNOWN)
		td_buf_puts(out, "null");
	else
		td_buf_printf(out, "%" PRId64, number);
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
	return td_printer_row(listing->printer, row + !listing->trace_width);
}

struct td_error *td_listing_gap(struct td_event_listing *listing, const struct td_shown_trace *trace,
				const struct td_stored_gap *gap)
{
	struct origin origin = origin_of(trace, gap->buffer_id);
	if (listing->printer)
		return write_gap_row(listing, gap, origin);
	begin_line(listing, origin, RED);
	td_buf_printf(&listing->line, "CPU:%" PRId64 " [", gap->cpu);
	td_put_gap(&listing->line, gap);
	td_buf_putc(&listing->line, ']');
	put_extent(&listing->line, gap, origin.ticks);
	return end_line(listing, true);
}

struct td_error *td_listing_finish(struct td_event_listing *listing)
{
	return listing->printer ? td_printer_finish(listing->printer) : NULL;
}

void td_listing_free(struct td_event_listing *listing)
{
	if (!listing)
		return;
	td_printer_free(listing->printer);
	td_buf_free(&listing->text.text);
	td_buf_free(&listing->line);
	td_buf_free(&listing->word);
	free(listing);
}

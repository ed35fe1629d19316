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

struct buffer {
	const char *name;
	bool ticks;
};

struct td_listing {
	FILE *out;
	struct td_print_options print;
	struct td_printer *printer; // NULL for lines
	struct td_map buffers; // by id
	size_t buffer_width; // 0 if there are no instances
	struct td_arena arena;
	struct td_buf line, word;
};

static const struct td_column columns[] = {
	{ "ts", TD_COLUMN_TIME },
	{ "eid" },
	{ "buffer" },
	{ "cpu" },
	{ "pid" },
	{ "comm" },
	{ "name" },
	{ "text" },
	{ "fields", TD_COLUMN_JSON }, // last, for only JSON has it
};

static struct td_error *read_buffers(struct td_listing *listing, struct td_db *db)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(db->sqlite, &rows, "SELECT buffer_id, name, ts_unit = 'ticks' FROM buffer"));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		const char *name = td_sql_column_text(rows, 1);
		size_t size = strlen(name);
		struct buffer *buffer = td_arena_alloc(&listing->arena, sizeof(*buffer));
		const char *kept = td_arena_copy(&listing->arena, name, size);
		if (!buffer || !kept)
			return td_error_nomem();
		*buffer = (struct buffer){ kept, sqlite3_column_int(rows, 2) };
		TD_TRY(td_map_put(&listing->buffers, sqlite3_column_int64(rows, 0), buffer));
		listing->buffer_width = td_max(listing->buffer_width, td_text_width(name, size));
	}
	return error;
}

struct td_error *td_listing_new(struct td_db *db, const struct td_print_options *print, FILE *out,
				struct td_listing **listing)
{
	struct td_listing *made = *listing = calloc(1, sizeof(*made));
	if (!made)
		return td_error_nomem();
	made->out = out;
	TD_TRY(td_options_copy(&made->print, sizeof(made->print), print));
	made->print.size = sizeof(made->print);
	made->print.ticks = db->ticks;
	TD_TRY(read_buffers(made, db));
	if (made->print.format == TD_FORMAT_TABLE)
		return NULL;
	return td_printer_new(columns, td_countof(columns) - (made->print.format != TD_FORMAT_JSON),
			      &made->print, out, &made->printer);
}

static const struct buffer *buffer_of(const struct td_listing *listing, int64_t id)
{
	static const struct buffer unknown = { "" };
	return td_map_get(&listing->buffers, id) ?: &unknown;
}

static void pad(struct td_buf *line, size_t used, size_t width)
{
	if (used >= width || !td_buf_reserve(line, width - used))
		return;
	memset(line->data + line->size, ' ', width - used);
	line->size += width - used;
	line->data[line->size] = '\0';
}

static void put_right_aligned(struct td_listing *listing, const char *text, size_t width)
{
	struct td_buf *word = &listing->word;
	td_buf_truncate(word, 0);
	td_escape_terminal(word, text, strlen(text));
	pad(&listing->line, td_text_width(td_buf_text(word), word->size), width);
	td_buf_add(&listing->line, td_buf_text(word), word->size);
}

/** @color is NULL for none. */
static void begin_line(struct td_listing *listing, const struct buffer *buffer, const char *color)
{
	td_buf_truncate(&listing->line, 0);
	if (color && listing->print.color)
		td_buf_puts(&listing->line, color);
	if (!listing->buffer_width)
		return;
	put_right_aligned(listing, buffer->name, listing->buffer_width);
	td_buf_puts(&listing->line, *buffer->name ? ": " : "  ");
}

static struct td_error *end_line(struct td_listing *listing, bool colored)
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

static struct td_error *write_event_line(struct td_listing *listing, const struct td_stored_event *event,
					 const struct td_event_text *text, bool marked)
{
	const struct buffer *buffer = buffer_of(listing, event->buffer_id);
	const char *name = event->type->kernel.name;
	struct td_buf *line = &listing->line;
	begin_line(listing, buffer, marked ? BOLD : NULL);
	put_right_aligned(listing, !event->pid ? "<idle>" : *event->comm ? event->comm : "<...>", COMM_WIDTH);
	td_buf_printf(line, "-%-5" PRId64 " [%03" PRId64 "] %*s: ", event->pid, event->cpu, TIME_WIDTH,
		      td_time_text(event->ts, buffer->ticks).text);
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

struct td_error *td_listing_event(struct td_listing *listing, const struct td_stored_event *event,
				  const struct td_event_text *text, bool marked)
{
	if (!listing->printer)
		return write_event_line(listing, event, text, marked);
	struct td_buf *fields = &listing->word;
	td_buf_truncate(fields, 0);
	if (listing->print.format == TD_FORMAT_JSON)
		td_put_fields_json(fields, event);
	TD_TRY(td_buf_check(fields));
	const struct td_value row[td_countof(columns)] = {
		td_integer(event->ts),
		td_integer(event->eid),
		td_text(buffer_of(listing, event->buffer_id)->name),
		td_integer(event->cpu),
		td_integer(event->pid),
		td_text(*event->comm ? event->comm : NULL),
		td_text(event->type->kernel.name),
		td_sized_text(td_buf_text(&text->text), text->text.size),
		td_text(td_buf_text(fields)),
	};
	return td_printer_row(listing->printer, row);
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

static struct td_error *write_gap_row(struct td_listing *listing, const struct td_stored_gap *gap,
				      const struct buffer *buffer)
{
	td_scoped(buf) struct td_buf text = { 0 };
	td_scoped(buf) struct td_buf fields = { 0 };
	td_put_gap(&text, gap);
	put_extent(&text, gap, buffer->ticks);
	put_json_member(&fields, "{\"count\":", gap->count);
	put_json_member(&fields, ",\"start_ts\":", gap->start_ts);
	put_json_member(&fields, ",\"end_ts\":", gap->end_ts);
	td_buf_putc(&fields, '}');
	TD_TRY(td_buf_check(&text) ?: td_buf_check(&fields));
	const struct td_value row[td_countof(columns)] = {
		td_integer(gap->ts),  td_null(),	  td_text(buffer->name),
		td_integer(gap->cpu), td_null(),	  td_null(),
		td_text("[lost]"),    td_text(text.data), td_text(fields.data),
	};
	return td_printer_row(listing->printer, row);
}

struct td_error *td_listing_gap(struct td_listing *listing, const struct td_stored_gap *gap)
{
	const struct buffer *buffer = buffer_of(listing, gap->buffer_id);
	if (listing->printer)
		return write_gap_row(listing, gap, buffer);
	begin_line(listing, buffer, RED);
	td_buf_printf(&listing->line, "CPU:%" PRId64 " [", gap->cpu);
	td_put_gap(&listing->line, gap);
	td_buf_putc(&listing->line, ']');
	put_extent(&listing->line, gap, buffer->ticks);
	return end_line(listing, true);
}

struct td_error *td_listing_finish(struct td_listing *listing)
{
	return listing->printer ? td_printer_finish(listing->printer) : NULL;
}

void td_listing_free(struct td_listing *listing)
{
	if (!listing)
		return;
	td_printer_free(listing->printer);
	td_map_free(&listing->buffers);
	td_arena_free(&listing->arena);
	td_buf_free(&listing->line);
	td_buf_free(&listing->word);
	free(listing);
}

#include "read/text/lines.h"

#include "base/decode.h"
#include "base/file.h"
#include "format/limits.h"

enum {
	WINDOW_SIZE = 4 * TD_MAX_LINE,
	LONGEST_PREFIX = 96,
};

static struct td_chars start_of(struct td_chars line)
{
	return (struct td_chars){ line.at, line.at + td_min(td_chars_size(line), LONGEST_PREFIX) };
}

/* "Mar  3 10:00:00 host kernel: ", from syslog or the journal. */
static void skip_syslog_prefix(struct td_chars *line)
{
	static const char tag[] = " kernel: ";
	const char *end = td_is_name_char(*line->at) ? td_chars_find(start_of(*line), tag) : NULL;
	const char *colon = end ? memchr(line->at, ':', end - line->at) : NULL;
	if (colon && td_is_digit(colon[-1]) && td_is_digit(colon[1]) && colon[3] == ':')
		line->at = end + strlen(tag);
}

/* "<4>[   12.345678][  T123] ", where the level and the caller are optional, and the time may be a date. */
static void skip_printk_prefix(struct td_chars *line)
{
	struct td_chars rest = start_of(*line);
	uint64_t level;
	if (td_chars_take(&rest, "<") && !(td_chars_take_decimal(&rest, &level) && td_chars_take(&rest, ">")))
		return;
	if (!td_chars_take(&rest, "["))
		return;
	struct td_chars time = td_chars_take_until(&rest, "]");
	if (td_chars_size(time) < strlen("0.000000") || !td_is_digit(time.end[-1]))
		return;
	if (td_chars_take(&rest, "]["))
		td_chars_take_until(&rest, "]");
	if (td_chars_take(&rest, "] ") || td_chars_are(rest, "]"))
		line->at = td_chars_are(rest, "]") ? rest.end : rest.at;
}

struct td_line td_line_of(struct td_chars bytes)
{
	td_chars_take(&bytes, TD_BYTE_ORDER_MARK);
	td_chars_take(&bytes, "\r"); // some serial consoles send it after the newline
	while (bytes.end > bytes.at && td_is_among(bytes.end[-1], "\r \t"))
		bytes.end--;
	td_chars_take_last(&bytes, "\\n\\"); // early systrace pages hold the trace in a JavaScript string
	struct td_line line = { bytes, bytes };
	if (bytes.at < bytes.end && *bytes.at != ' ') {
		skip_syslog_prefix(&line.text);
		skip_printk_prefix(&line.text);
	}
	return line;
}

static struct td_error *refill(struct td_line_reader *reader)
{
	size_t kept = reader->window ? td_chars_size(reader->left) : 0, got;
	if (reader->window)
		memmove(reader->window, reader->left.at, kept);
	else if (!(reader->window = malloc(WINDOW_SIZE)))
		return td_error_nomem();
	TD_TRY(td_read_at(reader->fd, reader->window + kept, WINDOW_SIZE - kept, reader->offset, &got));
	if (!reader->offset)
		reader->newline =
			memchr(reader->window, '\n', got) || !memchr(reader->window, '\r', got) ? '\n' : '\r';
	reader->offset += got;
	reader->at_end = kept + got < WINDOW_SIZE;
	reader->left = (struct td_chars){ reader->window, reader->window + kept + got };
	return NULL;
}

/* Take the bytes before the next newline, or all that the window has. */
static struct td_error *take_piece(struct td_line_reader *reader, struct td_chars *piece, bool *has_end)
{
	if (!reader->window || (!reader->at_end && td_chars_size(reader->left) <= TD_MAX_LINE))
		TD_TRY(refill(reader));
	const char *newline = memchr(reader->left.at, reader->newline, td_chars_size(reader->left));
	*has_end = newline;
	*piece = (struct td_chars){ reader->left.at, newline ?: reader->left.end };
	reader->left.at = piece->end + *has_end;
	return NULL;
}

struct td_error *td_line_reader_next(struct td_line_reader *reader, struct td_line *line)
{
	struct td_chars piece;
	bool has_end;
	while (reader->is_skipping) {
		TD_TRY(take_piece(reader, &piece, &has_end));
		reader->is_skipping = !has_end && !reader->at_end;
	}
	TD_TRY(take_piece(reader, &piece, &has_end));
	*line = (struct td_line){ 0 };
	if (!has_end && piece.at == piece.end)
		return NULL;
	size_t size = td_chars_size(piece);
	*line = td_line_of((struct td_chars){ piece.at, piece.at + td_min(size, TD_MAX_LINE) });
	line->number = ++reader->number;
	line->is_too_long = size > TD_MAX_LINE;
	line->lacks_end = !has_end;
	reader->is_skipping = !has_end;
	return NULL;
}

void td_line_reader_free(struct td_line_reader *reader)
{
	free(reader->window);
}

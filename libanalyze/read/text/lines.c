#include "read/text/lines.h"

#include "base/file.h"
#include "format/limits.h"

enum {
	WINDOW_SIZE = 4 * TD_MAX_LINE,
};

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

struct td_error *td_line_reader_next(struct td_line_reader *reader, struct td_text_line *line)
{
	struct td_chars piece;
	bool has_end;
	while (reader->is_skipping) {
		TD_TRY(take_piece(reader, &piece, &has_end));
		reader->is_skipping = !has_end && !reader->at_end;
	}
	TD_TRY(take_piece(reader, &piece, &has_end));
	*line = (struct td_text_line){ 0 };
	if (!has_end && piece.at == piece.end)
		return NULL;
	size_t size = td_chars_size(piece);
	*line = td_unwrap(reader->window + (piece.at - reader->window), td_min(size, TD_MAX_LINE));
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

#include "show/writer.h"

#include "render/characters.h"
#include "render/escape.h"

struct td_error *td_show_writer_start(struct td_show_writer *writer, const struct td_column *columns,
				      size_t count)
{
	if (writer->print.format == TD_FORMAT_TABLE)
		return NULL;
	return td_printer_new(columns, count, &writer->print, writer->out, &writer->printer);
}

void td_show_pad(struct td_show_writer *writer, size_t used, size_t width)
{
	static const char blanks[] = "                                ";
	for (; used < width; used += sizeof(blanks) - 1)
		td_buf_add(&writer->line, blanks, td_min(width - used, sizeof(blanks) - 1));
}

void td_show_right_aligned(struct td_show_writer *writer, const char *text, size_t width)
{
	struct td_buf *word = &writer->word;
	td_buf_truncate(word, 0);
	td_escape_terminal(word, text, strlen(text));
	td_show_pad(writer, td_text_width(td_buf_text(word), word->size), width);
	td_buf_add(&writer->line, td_buf_text(word), word->size);
}

struct td_error *td_show_end_line(struct td_show_writer *writer, const char *end)
{
	td_buf_puts(&writer->line, end);
	return td_buf_check(&writer->word) ?: td_write_out(&writer->line, writer->out);
}

void td_show_writer_free(struct td_show_writer *writer)
{
	td_printer_free(writer->printer);
	td_buf_free(&writer->line);
	td_buf_free(&writer->word);
}

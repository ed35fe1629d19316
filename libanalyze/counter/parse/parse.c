#include "counter/parse/parse.h"

#include "base/decode.h"

#include <td/units.h>
#include <zlib.h>

/* A map's key is stored with each of its values, so labels can outgrow the file. */
enum {
	LABEL_ALLOWANCE = 128 << 20,
	LABEL_GROWTH = 8,
};

/* Those with the surest signs come first. */
static const struct td_counter_format *const formats[] = {
	&td_perf_json_format, &td_bpftrace_format, &td_bpftool_format,	     &td_simpleperf_format,
	&td_perf_text_format, &td_perf_csv_format, &td_bpftrace_text_format,
};

/* The size of the colour code at @text, as a log of a terminal has them; or 0. */
static size_t colour_size(const char *text)
{
	const char *codes = td_after(text, "\033["), *end = codes ? codes + strspn(codes, "0123456789;") : "";
	return *end == 'm' || *end == 'K' ? end + 1 - text : 0;
}

/* Make every line end a newline, and drop colours and the mark with which DOS ends a file. */
static void normalise_lines(struct td_buf *text)
{
	size_t size = 0;
	for (size_t at = 0; at < text->size; at++) {
		const char *c = text->data + at;
		if (*c == '\033' && colour_size(c))
			at += colour_size(c) - 1;
		else if (*c == '\r' && c[1] != '\n' && c[1] != '\r')
			text->data[size++] = '\n';
		else if (*c != '\r' && (*c != '\x1a' || c[1]))
			text->data[size++] = *c;
	}
	td_buf_truncate(text, size);
}

static struct td_error *decode(const void *bytes, size_t size, struct td_buf *text)
{
	struct td_error *error = td_decode(bytes, size, text);
	normalise_lines(text);
	return error;
}

/* Only the start is looked at, so that the cost of telling does not grow with the file. */
static const struct td_counter_format *find_format(const char *text)
{
	td_scoped(free) char *head = strndup(text, TD_COUNTER_HEAD_BYTES);
	for (size_t i = 0; head && i < td_countof(formats); i++)
		if (formats[i]->recognise(head))
			return formats[i];
	return NULL;
}

bool td_counter_file_recognise(const void *bytes, size_t size)
{
	td_scoped(buf) struct td_buf text = { 0 };
	td_error_free(decode(bytes, size, &text)); // the start of a file may end within a character
	return find_format(td_buf_text(&text)) != NULL;
}

static struct td_error *set_digest(struct td_counts *counts, const struct td_buf *text)
{
	const Bytef *bytes = (const Bytef *)text->data;
	counts->digest = td_arena_printf(&counts->strings.arena, "%zx-%08lx-%08lx", text->size,
					 crc32_z(0, bytes, text->size), adler32_z(1, bytes, text->size));
	return counts->digest ? NULL : td_error_nomem();
}

/* Counted beforehand, so that a file with too many is refused before it costs time or memory. */
static struct td_error *check_items(const struct td_counter_format *format, const char *text)
{
	char mark = format->is_json ? '{' : '\n';
	size_t count = 0;
	for (const char *at = text; (at = strchr(at, mark)); at++)
		if (++count > TD_COUNTER_MAX_ITEMS)
			return td_error_new(TD_E_LIMIT,
					    "it has more than %s %s, the limit for a counter file; split it",
					    td_count_text(TD_COUNTER_MAX_ITEMS).text,
					    format->is_json ? "JSON objects" : "lines");
	return NULL;
}

struct td_error *td_counter_file_parse(const struct td_counter_file *file, const void *bytes, size_t size,
				       struct td_counts *counts)
{
	td_scoped(buf) struct td_buf decoded = { 0 };
	TD_TRY(decode(bytes, size, &decoded));
	const char *text = td_buf_text(&decoded);
	const struct td_counter_format *format = find_format(text);
	if (!format)
		return td_error_new(TD_E_UNSUPPORTED,
				    "not the output of perf stat, simpleperf stat, bpftool -j or bpftrace");
	if (strlen(text) != decoded.size)
		return td_error_new(TD_E_CORRUPT, "line %zu: a NUL byte in the text; the file is damaged",
				    td_line_number(text, text + strlen(text)));
	TD_TRY(check_items(format, text));
	struct td_counter_file sized = *file;
	sized.size = decoded.size;
	counts->max_samples = TD_COUNTER_MAX_ITEMS;
	counts->max_label_bytes = LABEL_ALLOWANCE + (uint64_t)LABEL_GROWTH * decoded.size;
	TD_TRY(format->parse(&sized, text, counts));
	return set_digest(counts, &decoded);
}

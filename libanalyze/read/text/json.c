/*
 * Chrome's JSON traces, as systrace and traceconv write them, hold the kernel's text in one string. It is
 * decoded a line at a time, so that it needs no memory and a cut file gives what it has.
 */
#include "base/file.h"
#include "read/text/text.h"

#include <fcntl.h>
#include <jansson.h>

#define KEY "\"systemTraceEvents\""

enum {
	BLOCK_SIZE = 64 << 10,
	LONGEST_LINE = 8 * TD_MAX_LINE, // with its escapes; the rest would not be read anyway
};

bool td_is_chrome_trace(struct td_chars start)
{
	while (start.at < start.end && td_is_among(*start.at, " \t\r\n"))
		start.at++;
	return td_chars_start(start, "{") &&
	       (td_chars_find(start, KEY) || td_chars_find(start, "\"traceEvents\""));
}

static bool find_string(FILE *json)
{
	size_t matched = 0;
	for (int c; (c = getc_unlocked(json)) != EOF;) {
		if (matched < strlen(KEY))
			matched = c == KEY[matched] ? matched + 1 : c == '"';
		else if (c == '"')
			return true;
		else if (!td_is_among((char)c, ": \t\r\n"))
			matched = 0;
	}
	return false;
}

/* Append the string's next line as a JSON string of its own. Gives the byte that ends it. */
static int take_line(FILE *json, struct td_buf *quoted)
{
	td_buf_putc(quoted, '"');
	int c;
	while ((c = getc_unlocked(json)) != EOF && c != '"') {
		bool is_escaped = c == '\\';
		if (is_escaped && ((c = getc_unlocked(json)) == EOF || c == 'n'))
			break;
		if (quoted->size < LONGEST_LINE)
			td_buf_add(quoted, (char[]){ '\\', (char)c } + !is_escaped, 1 + is_escaped);
	}
	td_buf_putc(quoted, '"');
	return c;
}

/* A line that is not valid JSON, such as one with a name that is not UTF-8, stays as it is. */
static void decode_line(const struct td_buf *quoted, struct td_buf *out)
{
	json_t *string = json_loadb(quoted->data, quoted->size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
	if (string)
		td_buf_add(out, json_string_value(string), json_string_length(string));
	else
		td_buf_add(out, quoted->data + 1, quoted->size - 2);
	json_decref(string);
}

static struct td_error *copy_lines(FILE *json, int copy, bool *is_cut)
{
	td_scoped(buf) struct td_buf quoted = { 0 }, out = { 0 };
	uint64_t written = 0;
	for (int end = 'n'; end == 'n'; *is_cut = end == EOF) {
		td_buf_truncate(&quoted, 0);
		end = take_line(json, &quoted);
		TD_TRY(ferror(json) ? td_error_errno("cannot read") : td_buf_check(&quoted));
		decode_line(&quoted, &out);
		td_buf_add(&out, "\n", end != EOF);
		if (out.size < BLOCK_SIZE && end == 'n')
			continue;
		TD_TRY(td_buf_check(&out) ?: td_write_at(copy, out.data, out.size, written));
		written += out.size;
		td_buf_truncate(&out, 0);
	}
	return NULL;
}

struct td_error *td_chrome_trace_copy(int fd, int *copy, bool *is_cut)
{
	td_scoped(file) FILE *json = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "r");
	bool is_found = json && fseek(json, 0, SEEK_SET) == 0 && find_string(json);
	if (!json || ferror(json))
		return td_error_errno("cannot read");
	if (!is_found)
		return td_error_new(TD_E_UNSUPPORTED, "this Chrome JSON trace has no \"systemTraceEvents\", "
						      "which is where the kernel's events would be");
	TD_TRY(td_scratch_open(td_temporary_folder(), copy) ?: copy_lines(json, *copy, is_cut));
	// The stream shares its offset with @fd, which may be the caller's standard input.
	return fseek(json, 0, SEEK_SET) || fflush(json) ? td_error_errno("cannot read") : NULL;
}

/* What consoles, logs, mailers and pagers put around the lines of a trace. */
#include "base/decode.h"
#include "read/text/lines.h"

enum {
	LONGEST_PREFIX = 128,
	DEEPEST = 16,
};

/* "> " from a reply, and the "|" with which some authors mark what they paste */
static bool take_quote(struct td_chars *rest, struct td_text_line *line __attribute__((unused)))
{
	return td_chars_take(rest, "> ") || td_chars_take(rest, ">") || td_chars_take(rest, "|");
}

/* "123:" from grep -n, and "   123\t" from cat -n */
static bool take_line_number(struct td_chars *rest, struct td_text_line *line __attribute__((unused)))
{
	bool is_padded = td_chars_skip_blanks(rest);
	return td_chars_take_shape(rest, "9\t") ||
	       (!is_padded && td_chars_take_shape(rest, "9:") && td_chars_start(*rest, " "));
}

/* "Mar  3 10:00:00 host kernel: ", with any other date, from syslog or the journal */
static bool take_syslog(struct td_chars *rest, struct td_text_line *line)
{
	static const char tag[] = " kernel:";
	const char *end = td_is_name_char(*rest->at) || line->is_logged ? td_chars_find(*rest, tag) : NULL;
	if (!end)
		return false;
	struct td_chars before = { rest->at, end }, host = td_chars_take_last_word(&before), time = before;
	td_chars_take_until(&time, ":");
	if (before.at == before.end ? !line->is_logged
				    : !td_chars_take_shape(&time, ":9:9") || td_chars_find(before, "["))
		return false;
	line->machine = host;
	rest->at = end + strlen(tag);
	td_chars_take(rest, " ");
	return line->is_logged = true;
}

/* "[   12.345678]" or "[Tue Mar  3 10:00:00 2026]", perhaps with the caller, "[  T123]" */
static bool take_printk_time(struct td_chars *rest, struct td_text_line *line)
{
	td_chars_skip_blanks(rest);
	if (!td_chars_take_shape(rest, "<9>[") && !td_chars_take(rest, "["))
		return false;
	struct td_chars time = td_chars_take_until(rest, "]");
	td_chars_take_last(&time, ">"); // of dmesg --show-delta
	if (td_chars_size(time) < strlen("0.000000") || !td_is_digit(time.end[-1]))
		return false;
	if (td_chars_take(rest, "]["))
		td_chars_take_until(rest, "]");
	if (!td_chars_take(rest, "] ") && !(td_chars_take(rest, "]") && rest->at == rest->end))
		return false;
	return line->is_logged = true;
}

static bool take_log_prefix(struct td_chars *rest, struct td_text_line *line)
{
	static const char *const shapes[] = {
		"9-9-9T9:9:9,9%w ", // dmesg --time-format iso
		"9,9,9,-;", // /dev/kmsg and netconsole
		"9,9,9,-,caller=%a9;",
		"kern  :%a~: ", // dmesg --decode
	};
	for (size_t i = 0; i < td_countof(shapes); i++)
		if (td_chars_take_shape(rest, shapes[i]))
			return line->is_logged = true;
	return false;
}

static const struct {
	bool may_be_indented;
	bool (*take)(struct td_chars *rest, struct td_text_line *line);
} wrappers[] = {
	{ true, take_printk_time }, { true, take_line_number }, { false, take_quote },
	{ false, take_log_prefix }, { false, take_syslog },
};

static bool take_wrapper(struct td_text_line *line)
{
	struct td_chars start = { line->text.at,
				  line->text.at + td_min(td_chars_size(line->text), LONGEST_PREFIX) };
	struct td_chars word = start;
	bool is_indented = td_chars_skip_blanks(&word);
	// Most lines are a padded name.
	if (word.at == word.end || (is_indented && !td_is_digit(*word.at) && *word.at != '['))
		return false;
	for (size_t i = 0; i < td_countof(wrappers); i++) {
		struct td_chars rest = start;
		if ((wrappers[i].may_be_indented || !is_indented) && wrappers[i].take(&rest, line)) {
			line->text.at = rest.at;
			return true;
		}
	}
	return false;
}

/* A thread may put a colour code in its name, but has no room to end it too. */
static size_t cut_colours(char *bytes, size_t size)
{
	struct td_chars rest = { bytes, bytes + size };
	if (!td_chars_find(rest, "\33[K") && !td_chars_find(rest, "\33[m") && !td_chars_find(rest, "\33[0m"))
		return size;
	char *to = bytes;
	while (rest.at < rest.end) {
		struct td_chars code = rest;
		bool is_code = td_chars_take(&code, "\33[");
		while (is_code && code.at < code.end && (td_is_digit(*code.at) || *code.at == ';'))
			code.at++;
		if (is_code && (td_chars_take(&code, "m") || td_chars_take(&code, "K")))
			rest = code;
		else
			*to++ = *rest.at++;
	}
	return to - bytes;
}

/* Web pages and mailers keep columns with blanks that do not break. */
static size_t plain_blanks(char *bytes, size_t size)
{
	char *to = bytes;
	for (struct td_chars rest = { bytes, bytes + size }; rest.at < rest.end; to++)
		*to = (char)(td_chars_take(&rest, "\u00a0") ? ' ' : *rest.at++);
	return to - bytes;
}

struct td_text_line td_unwrap(char *bytes, size_t size)
{
	if (memchr(bytes, '\33', size))
		size = cut_colours(bytes, size);
	if (memchr(bytes, '\xa0', size))
		size = plain_blanks(bytes, size);
	struct td_chars whole = { bytes, bytes + size };
	td_chars_take(&whole, TD_BYTE_ORDER_MARK);
	td_chars_take(&whole, "\r"); // some serial consoles send it after the newline
	while (whole.end > whole.at && td_is_among(whole.end[-1], "\r \t\x1a"))
		whole.end--;
	// Early systrace pages hold the trace in a JavaScript string.
	if (!td_chars_take_last(&whole, "\\n\\"))
		td_chars_take_last(&whole, "\\n\";");
	struct td_text_line line = { whole, whole, { whole.at, whole.at } };
	for (unsigned depth = 0; depth < DEEPEST && take_wrapper(&line); depth++)
		;
	return line;
}

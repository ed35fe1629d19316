#include "counter/parse/fields.h"

#include "counter/parse/perf.h"

/* The closing quote of a field that is quoted as a whole; NULL where a quote is part of a name. */
static const char *closing_quote(const char *field, const char *separator)
{
	if (*field != '"')
		return NULL;
	const char *quote = strchr(field + 1, '"');
	while (quote && quote[1] == '"')
		quote = strchr(quote + 2, '"');
	return quote && (!quote[1] || td_after(quote + 1, separator)) ? quote : NULL;
}

/* Copy the field at @line to *@out, and give its end. */
static const char *copy_field(const char *line, const char *separator, char **out)
{
	const char *quote = closing_quote(line, separator);
	if (quote) {
		for (line++; line < quote; line += 1 + (*line == '"'))
			*(*out)++ = *line;
		return quote + 1;
	}
	const char *end = strstr(line + td_perf_status_length(line), separator) ?: strchr(line, '\0');
	*out = mempcpy(*out, line, end - line);
	return end;
}

/* @out may be @text. Gives the end of the copy. */
static char *copy_trimmed(char *out, const char *text)
{
	text = td_skip_blanks(text);
	size_t size = strlen(text);
	while (size && strchr(" \t", text[size - 1]))
		size--;
	memmove(out, text, size);
	out[size] = '\0';
	return out + size + 1;
}

bool td_fields_split(struct td_fields *fields, const char *line)
{
	char *out = fields->bytes;
	if (strcmp(fields->separator, " ") == 0 && strspn(line, " ") && td_digit_count(td_skip_blanks(line)))
		line = td_skip_blanks(line); // perf pads its times
	for (fields->count = 0; fields->count < TD_FIELDS_MAX; line += strlen(fields->separator)) {
		const char *raw = fields->raw[fields->count] = out;
		line = copy_field(line, fields->separator, &out);
		*out++ = '\0';
		fields->trimmed[fields->count++] = out;
		out = copy_trimmed(out, raw);
		if (!*line)
			return true;
	}
	return false;
}

const char *td_fields_join(const struct td_fields *fields, size_t first, size_t end,
			   char text[static TD_FIELD_SIZE])
{
	char *out = text;
	for (size_t i = first; i < end; i++)
		out = stpcpy(stpcpy(out, i > first ? fields->separator : ""), fields->raw[i]);
	*out = '\0';
	copy_trimmed(text, text);
	return text;
}

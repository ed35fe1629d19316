#include "format/print_format.h"

#include "format/c_text.h"

#include <ctype.h>
#include <string.h>

/* From @start up to, and without, @end. */
struct slice {
	const char *start, *end;
};

static bool starts_with_name(const char *at, const char *name)
{
	size_t size = strlen(name);
	return strncmp(at, name, size) == 0 && !isalnum((unsigned char)at[size]) && at[size] != '_';
}

static bool has_after(struct slice text, const char *prefix, const char *name)
{
	size_t size = strlen(prefix);
	for (const char *at = text.start; (at = memmem(at, text.end - at, prefix, size));)
		if (starts_with_name(at += size, name))
			return true;
	return false;
}

bool td_printed_by(const char *format, const char *name, const char *call)
{
	return has_after((struct slice){ format, strchr(format, '\0') }, call, name);
}

/* The argument that follows @previous and its comma; an empty one after the last. */
static struct slice next_argument(struct slice previous)
{
	const char *start = previous.end + (*previous.end == ',');
	return (struct slice){ start, td_c_argument_end(start) };
}

static bool uses_field(struct slice argument, const char *name)
{
	return has_after(argument, "REC->", name) || has_after(argument, "_array(", name) ||
	       has_after(argument, "_str(", name);
}

static bool shows_bytes(const char *conversion, struct slice argument)
{
	if (*conversion == 'p')
		return conversion[1] && strchr("MmIiUh", conversion[1]);
	return has_after(argument, "__print_", "hex") || has_after(argument, "__print_", "hex_str") ||
	       has_after(argument, "__print_", "hex_dump") || has_after(argument, "__print_", "array");
}

bool td_printed_as_bytes(const char *format, const char *name)
{
	const char *at = strstr(format, "\nprint fmt: \"");
	if (!at)
		return false;
	at = strchr(at, '"');
	const struct slice text = next_argument((struct slice){ .end = at });
	struct slice argument = text;
	bool as_bytes = false;
	while ((at = memchr(at, '%', text.end - at))) {
		for (at++; *at && strchr("-+ #0123456789.*hlLzZt", *at); at++)
			if (*at == '*')
				argument = next_argument(argument);
		if (at >= text.end)
			break;
		const char *conversion = at++;
		if (*conversion == '%')
			continue;
		argument = next_argument(argument);
		if (!uses_field(argument, name))
			continue;
		if (shows_bytes(conversion, argument))
			as_bytes = true;
		else if (*conversion == 's')
			return false;
	}
	return as_bytes;
}

#include "counter/bundle/spelling.h"

#include <ctype.h>

static const char modifiers[] = "ukhGHIpPSDWebR", limiting_modifiers[] = "ukhGHI";

static void copy_part(char *part, size_t room, const char *text, size_t size)
{
	snprintf(part, room, "%.*s", (int)size, text);
}

static void add_mode(struct td_spelling *spelling, const char *letters, size_t size)
{
	char *end = strchr(spelling->mode, '\0');
	for (const char *letter = limiting_modifiers; *letter; letter++)
		if (memchr(letters, *letter, size) && !strchr(spelling->mode, *letter))
			*end++ = *letter;
}

struct td_spelling td_spelling_split(const char *name)
{
	struct td_spelling spelling = { 0 };
	const char *bracket = strstr(name, " ["), *end = bracket ?: strchr(name, '\0');
	if (bracket)
		copy_part(spelling.pmu, sizeof(spelling.pmu), bracket + 2, strcspn(bracket + 2, "]"));
	const char *open = memchr(name, '/', end - name), *close = memrchr(name, '/', end - name);
	if (open != close) {
		copy_part(spelling.pmu, sizeof(spelling.pmu), name, open - name);
		add_mode(&spelling, close + 1, end - close - 1);
		name = open + 1;
		end = close;
	}
	for (const char *colon;
	     (colon = memrchr(name, ':', end - name)) && colon + 1 + strspn(colon + 1, modifiers) >= end;
	     end = colon)
		add_mode(&spelling, colon + 1, end - colon - 1);
	copy_part(spelling.event, sizeof(spelling.event), name, end - name);
	const char *term =
		td_starts_with(spelling.event, "name=") ? spelling.event : strstr(spelling.event, ",name=");
	if (term) {
		const char *alias = strchr(term, '=') + 1;
		bool quoted = *alias == '\'';
		copy_part(spelling.alias, sizeof(spelling.alias), alias + quoted,
			  strcspn(alias + quoted, quoted ? "'" : ","));
	}
	return spelling;
}

/* Whether @event is r01c2 or event=0xc2,umask=1, and if so its code as x86 lays it out. */
static bool read_raw(const char *event, uint64_t *code)
{
	char *end;
	if (*event == 'r' && isxdigit((unsigned char)event[1])) {
		*code = strtoull(event + 1, &end, 16);
		return !*end;
	}
	*code = 0;
	for (const char *term = event;; term = end + 1) {
		bool umask = td_starts_with(term, "umask=");
		if (!umask && !td_starts_with(term, "event="))
			return false;
		uint64_t value = strtoull(term + 6, &end, 0);
		*code |= umask ? value << 8 : (value & 0xff) | value >> 8 << 32;
		if (*end != ',')
			return !*end;
	}
}

/* libpfm4 writes EVENT:UMASK where perf writes event.umask. */
static int plain_letter(char c)
{
	return c == ':' ? '.' : c == '-' ? '_' : tolower((unsigned char)c);
}

static bool same_event(const char *a, const char *b)
{
	uint64_t code_a, code_b;
	if (read_raw(a, &code_a) && read_raw(b, &code_b))
		return code_a == code_b;
	for (; *a && plain_letter(*a) == plain_letter(*b); a++)
		b++;
	return !*a && !*b;
}

static bool is_spelt(const struct td_counter_event *event, const char *name)
{
	struct td_spelling found = td_spelling_split(name);
	for (const char *const *spelling = event->spellings; *spelling; spelling++) {
		struct td_spelling wanted = td_spelling_split(*spelling);
		if (*wanted.alias && same_event(wanted.alias, found.event))
			return true;
		if (same_event(wanted.event, found.event) &&
		    (!*wanted.mode || strcmp(wanted.mode, found.mode) == 0) &&
		    (!*found.pmu || strncmp(found.pmu, wanted.pmu, strlen(wanted.pmu)) == 0))
			return true;
	}
	return false;
}

bool td_spelling_matches(const struct td_counter_event *event, const char *name, const char *unit,
			 double *factor)
{
	if (!is_spelt(event, name))
		return false;
	*factor = 1;
	for (size_t i = 0; unit && i < event->scale_count; i++)
		if (strcmp(event->scales[i].unit, unit) == 0)
			*factor = (double)event->scales[i].counts;
	return true;
}

#include "counter/parse/perf_fit.h"

#include <ctype.h>

static bool is_number(const char *text)
{
	return *text && !text[td_number_length(text)];
}

static bool is_value(const char *text)
{
	size_t length = td_perf_status_length(text) ?: td_number_length(text);
	return length && !text[length];
}

static bool is_word(const char *text)
{
	return isalpha((unsigned char)*text) || *text == '_' ||
	       (isdigit((unsigned char)*text) && strpbrk(text, ":_")); // 9p:9p_client_req, 4k_alias
}

static bool comma_separates(const struct td_fields *fields)
{
	return strcmp(fields->separator, ",") == 0;
}

/* Whether the fields before @end are an optional time and an optional place. */
static bool fit_prefix(const struct td_fields *fields, size_t end, struct td_perf_fit *fit)
{
	const char *first = td_field(fields, 0);
	size_t at = end &&
		    (strcmp(first, "summary") == 0 || td_seconds_read(first, strlen(first), &fit->count.ts));
	if (at == end)
		return true;
	fit->count.place = fit->place;
	if (end - at > 1 && td_is_digits(td_field(fields, end - 1)) &&
	    td_perf_place_has_cpus(td_perf_place_kind(td_fields_join(fields, at, end - 1, fit->place)))) {
		fit->count.cpus = td_field(fields, end - 1);
		return true;
	}
	const char *kind = td_perf_place_kind(td_fields_join(fields, at, end, fit->place));
	// With -A, an event that has percore=1 is given by core, but without the number of CPUs.
	return kind && (!td_perf_place_has_cpus(kind) || strcmp(kind, "core") == 0);
}

/* Read a percentage from @width fields, of which a decimal comma makes two. */
static bool read_percent(const struct td_fields *fields, size_t at, size_t width, bool needs_sign,
			 struct td_value *percent, char *decimal_mark)
{
	if (at + width > fields->count ||
	    (width == 2 && (!comma_separates(fields) || td_digit_count(td_field(fields, at + 1)) != 2)))
		return false;
	char joined[TD_FIELD_SIZE];
	const char *text = td_fields_join(fields, at, at + width, joined);
	size_t length = td_number_length(text);
	*decimal_mark = text[td_digit_count(text)];
	return (strcmp(text + length, "%") == 0 || (!needs_sign && !text[length])) &&
	       td_number_read(text, length, TD_MARK_IS_DECIMAL, percent) == TD_NUMBER;
}

/* Whether the line ends from @at with nothing, or with a figure that perf derived and its unit. */
static bool is_figure(const struct td_fields *fields, size_t at)
{
	const char *figure = td_field(fields, at);
	figure += *figure == '-';
	if (*figure && !isdigit((unsigned char)*figure) && strcmp(figure, "nan") != 0 &&
	    strcmp(figure, "inf") != 0)
		return false;
	at += 1 + (comma_separates(fields) && td_is_digits(figure) && td_is_digits(td_field(fields, at + 1)));
	for (; at < fields->count; at++)
		if (is_number(td_field(fields, at)))
			return false;
	return true;
}

/* Whether the fields from @at are all that follows an event and its cgroup. */
static bool fit_tail(const struct td_fields *fields, size_t at, bool old, struct td_perf_fit *fit)
{
	fit->count.percent_error = td_null();
	for (size_t width = 1; width <= 2; width++) {
		if (read_percent(fields, at, width, true, &fit->count.percent_error, &fit->decimal_mark)) {
			at += width;
			break;
		}
	}
	if (old)
		return at == fields->count;
	const char *text = td_field(fields, at);
	struct td_value running;
	if (td_number_read(text, strlen(text), TD_MARK_GROUPS, &running) != TD_NUMBER ||
	    running.type != TD_INTEGER)
		return false;
	fit->count.running = running.integer;
	for (size_t width = 2; width >= 1; width--)
		if (read_percent(fields, at + 1, width, false, &fit->count.percent_running,
				 &fit->decimal_mark) &&
		    td_number_real(fit->count.percent_running) <= 100 && is_figure(fields, at + 1 + width))
			return true;
	return false;
}

/* Where the event at @at ends, if it is one such as cpu/event=1,umask=2/ that holds the separator. */
static size_t event_end(const struct td_fields *fields, size_t at)
{
	bool within_slashes = false;
	do {
		for (const char *c = td_field(fields, at++); *c; c++)
			within_slashes ^= *c == '/';
	} while (within_slashes && at < fields->count);
	return at;
}

/* Whether the fields from @at are an event, an optional cgroup and the tail. */
static bool fit_event(const struct td_fields *fields, size_t at, bool old, struct td_perf_fit *fit)
{
	if (!is_word(td_field(fields, at)))
		return false;
	// With such a separator, a cgroup cannot be told from the rest of a name, and names are commoner.
	bool in_names = !fields->separator[1] && strchr(":-_=/", *fields->separator);
	size_t end = event_end(fields, at), tail = end;
	size_t last_tail = in_names ? fields->count : td_min(end + !old, fields->count);
	while (tail <= last_tail && !fit_tail(fields, tail, old, fit))
		tail++;
	if (tail > last_tail || (tail > end && is_number(td_field(fields, end))))
		return false;
	end = in_names ? tail : end;
	fit->count.event = td_fields_join(fields, at, end, fit->event);
	fit->count.cgroup = td_fields_join(fields, end, tail, fit->cgroup);
	return true;
}

/* Whether the line fits with its value in the @width fields from @at. */
static bool fit_line(const struct td_fields *fields, size_t at, size_t width, bool old,
		     struct td_perf_fit *fit)
{
	size_t unit = at + width;
	if (unit >= fields->count || !is_value(td_fields_join(fields, at, unit, fit->value)))
		return false;
	fit->count = TD_PERF_COUNT_INIT;
	fit->decimal_mark = 0;
	const char *unit_text = td_field(fields, unit);
	if ((!*unit_text || (!is_value(unit_text) && !td_perf_is_common_event(unit_text))) &&
	    fit_event(fields, unit + 1, old, fit))
		fit->count.unit = unit_text;
	else if (!old || !fit_event(fields, unit, old, fit))
		return false;
	if (width == 2 && (!comma_separates(fields) || fit->decimal_mark != ',' ||
			   td_digit_count(td_field(fields, at + 1)) == 3))
		return false;
	if (!fit_prefix(fields, at, fit))
		return false;
	// Where a core's number of CPUs could also be the whole part of its count, it is the former.
	return width == 1 || fit->count.cpus || !fit->count.place ||
	       !td_perf_place_has_cpus(td_perf_place_kind(fit->place));
}

size_t td_perf_fit(const struct td_fields *fields, bool old, struct td_perf_fit *fit)
{
	struct td_perf_fit other;
	size_t fits = 0;
	for (size_t at = 0; at < fields->count; at++)
		for (size_t width = 1; width <= 2; width++)
			fits += fit_line(fields, at, width, old, fits ? &other : fit);
	return fits;
}

bool td_perf_is_further_figure(const struct td_fields *fields)
{
	struct td_perf_fit scratch;
	for (size_t at = 0; at + 1 < fields->count; at++)
		if (is_word(td_field(fields, at)) && at && !*td_field(fields, at - 1) &&
		    fit_event(fields, at, false, &scratch))
			return false;
	for (size_t at = 0; at < fields->count; at++)
		if (!*td_field(fields, at) && fit_prefix(fields, at, &scratch))
			return true;
	return false;
}

bool td_perf_resembles_count(const struct td_fields *fields)
{
	// Prose has spaces and numbers too, but does not start with a time, a place or a value.
	const char *first = td_field(fields, 0);
	if (strcmp(fields->separator, " ") == 0 && !is_value(first) && !td_perf_place_kind(first))
		return false;
	size_t values = 0;
	for (size_t at = 0; at < fields->count; at++)
		values += is_value(td_field(fields, at));
	return (values >= 2 && fields->count >= 5) ||
	       (values && fields->count > 1 && is_value(td_field(fields, 0)));
}

bool td_perf_names_common_event(struct td_fields *fields, const char *line)
{
	for (const char *usual = TD_USUAL_SEPARATORS; *usual; usual++) {
		snprintf(fields->separator, sizeof(fields->separator), "%c", *usual);
		if (!td_fields_split(fields, line))
			continue;
		for (size_t i = 1; i < fields->count; i++)
			if (td_perf_is_common_event(td_field(fields, i)) &&
			    (is_value(td_field(fields, i - 1)) ||
			     (i > 1 && is_value(td_field(fields, i - 2)))))
				return true;
	}
	return false;
}

static bool has_exponent(const char *text)
{
	const char *end = text + td_number_length(text);
	return end > text && toupper((unsigned char)*end) == 'E' &&
	       td_is_digits(end + 1 + (end[1] == '+' || end[1] == '-'));
}

struct td_error *td_perf_misfit(const struct td_fields *fields)
{
	struct td_perf_fit fit;
	for (size_t at = 0; at < fields->count; at++)
		if (has_exponent(td_field(fields, at)))
			return td_error_new(TD_E_CORRUPT,
					    "'%s' has an exponent, so a spreadsheet may have rounded it; "
					    "import the file as perf wrote it",
					    td_field(fields, at));
	for (size_t at = 0; at < fields->count; at++) {
		if (is_value(td_field(fields, at + 1)) || !fit_event(fields, at + 2, false, &fit))
			continue;
		if (!is_value(td_field(fields, at)))
			return td_error_new(TD_E_CORRUPT,
					    "'%s' is not a count of %s; import the file as perf wrote it",
					    td_field(fields, at), fit.event);
		return td_error_new(
			TD_E_CORRUPT,
			"'%s' before the count is not a time, CPU, core or thread; if it is "
			"part of the count, that is ambiguous: run perf with LC_ALL=C or another separator",
			td_fields_join(fields, 0, at, fit.place));
	}
	return td_error_new(TD_E_CORRUPT,
			    "expected perf's fields [time] [CPU or thread] value, unit, event, time "
			    "running and percent, but found: %.120s",
			    td_fields_join(fields, 0, fields->count, fit.place));
}

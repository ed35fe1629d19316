/*
 * perf stat -x. Its lines have no header and no quoting, and a thread's name, an event's name or a decimal
 * comma may hold the separator. So a line is fitted to this in every way, and must fit in just one:
 *
 *	[time] [place [cpus]] value unit event [cgroup] [error%] running percent [figure its-unit]
 *
 * Before Linux 4.1 a line ended after the event or the error, and before 3.14 it had no unit.
 */
#include "counter/fields.h"
#include "counter/perf.h"

#include <ctype.h>

/* One way to read a line. */
struct fit {
	struct td_perf_count count;
	char decimal_mark; // of the percentage; 0 if it shows none
	char place[TD_FIELD_SIZE], value[TD_FIELD_SIZE], event[TD_FIELD_SIZE], cgroup[TD_FIELD_SIZE];
};

struct parser {
	struct td_fields fields;
	struct fit fit;
	bool old; // lines may end after the event
};

static bool is_number(const char *text)
{
	return *text && !text[td_number_length(text)];
}

/* Also what a spreadsheet makes of a count, so that the error can name it. */
static bool is_value(const char *text)
{
	size_t length = td_perf_status_length(text) ?: td_number_length(text);
	return length &&
	       (!text[length] || (toupper((unsigned char)text[length]) == 'E' && text[length + 1] == '+'));
}

static bool is_word(const char *text)
{
	return isalpha((unsigned char)*text) || *text == '_' ||
	       (isdigit((unsigned char)*text) && strchr(text, ':')); // a tracepoint such as 9p:9p_client_req
}

static bool comma_separates(const struct td_fields *fields)
{
	return strcmp(fields->separator, ",") == 0;
}

/* Whether the fields before @end are an optional time and an optional place. */
static bool fit_prefix(const struct td_fields *fields, size_t end, struct fit *fit)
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
	return kind && !td_perf_place_has_cpus(kind);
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
static bool fit_tail(const struct td_fields *fields, size_t at, bool old, struct fit *fit)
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
static bool fit_event(const struct td_fields *fields, size_t at, bool old, struct fit *fit)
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
static bool fit_line(const struct td_fields *fields, size_t at, size_t width, bool old, struct fit *fit)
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
	return fit_prefix(fields, at, fit);
}

/* In how many ways the line fits. The parser is left with the first. */
static size_t count_fits(struct parser *parser, const char *line, bool old)
{
	struct fit other;
	size_t fits = 0;
	if (!*parser->fields.separator || !td_fields_split(&parser->fields, line))
		return 0;
	for (size_t at = 0; at < parser->fields.count; at++)
		for (size_t width = 1; width <= 2; width++)
			fits += fit_line(&parser->fields, at, width, old, fits ? &other : &parser->fit);
	return fits;
}

static size_t fit_with(struct parser *parser, const char *line, const char *separator, size_t size)
{
	memcpy(parser->fields.separator, separator, size);
	parser->fields.separator[size] = '\0';
	return count_fits(parser, line, false)
		       ?: parser->old && *separator != ' ' ? count_fits(parser, line, true)
							   : 0;
}

/* Try the separator of the line before, the usual ones, and whatever stands between two numbers. */
static size_t fit_any_separator(struct parser *parser, const char *line)
{
	char before[TD_SEPARATOR_SIZE];
	memcpy(before, parser->fields.separator, sizeof(before));
	size_t fits = fit_with(parser, line, before, strlen(before));
	for (const char *usual = ",;\t|"; !fits && *usual; usual++)
		fits = fit_with(parser, line, usual, 1);
	for (const char *at = line; !fits && *(at += strcspn(at, "0123456789"));) {
		at += td_digit_count(at);
		size_t size = strcspn(at, "0123456789");
		if (size < TD_SEPARATOR_SIZE && at[size] && *at != '.')
			fits = fit_with(parser, line, at, size);
	}
	if (!fits)
		memcpy(parser->fields.separator, before, sizeof(before));
	return fits;
}

/* Whether a line, cut at a usual separator, has a count and a common event: it is perf's, whatever else. */
static bool names_common_event(struct td_fields *fields, const char *line)
{
	for (const char *usual = ",;\t|"; *usual; usual++) {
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

/* Whether the line only holds a further figure for the count before it: no value, and no event. */
static bool is_further_figure(const struct td_fields *fields, struct fit *scratch)
{
	for (size_t at = 0; at + 1 < fields->count; at++)
		if (is_word(td_field(fields, at)) && at && !*td_field(fields, at - 1) &&
		    fit_event(fields, at, false, scratch))
			return false;
	for (size_t at = 0; at < fields->count; at++)
		if (!*td_field(fields, at) && fit_prefix(fields, at, scratch))
			return true;
	return false;
}

static bool resembles_count(const struct td_fields *fields)
{
	size_t values = 0;
	for (size_t at = 0; at < fields->count; at++)
		values += is_value(td_field(fields, at));
	return (values >= 2 && fields->count >= 5) ||
	       (values && fields->count > 1 && is_value(td_field(fields, 0)));
}

static struct td_error *take_misfit(struct parser *parser, const struct td_lines *line,
				    struct td_perf_runs *runs)
{
	struct td_fields *fields = &parser->fields, usual;
	bool split = td_fields_split(fields, line->text);
	if (split && !line->unfinished && is_further_figure(fields, &parser->fit))
		return NULL;
	if (line->unfinished && runs->open && !line->text[strspn(line->text, fields->separator)])
		return NULL;
	if (line->unfinished && runs->open && (resembles_count(fields) || !strchr(line->text, ' ')))
		return td_error_new(TD_E_CORRUPT, "the file ends within this line; remove the line");
	if (resembles_count(fields) || names_common_event(&usual, line->text))
		return td_error_new(
			TD_E_CORRUPT,
			"the fields are not perf's [time] [CPU or thread] value, unit, event, time "
			"running, percent; if numbers hold the separator, run perf with "
			"LC_ALL=C or -x';': %.120s",
			td_skip_blanks(line->text));
	td_perf_skip(runs, line->number);
	return NULL;
}

/* A count without a unit is whole. Otherwise the percentage shows which mark is the decimal one. */
static enum td_lone_mark lone_mark(const struct fit *fit)
{
	bool whole = !fit->count.unit || !*fit->count.unit || strcmp(fit->count.unit, "ns") == 0;
	if (fit->decimal_mark != '.' && fit->decimal_mark != ',')
		return whole ? TD_MARK_GROUPS : TD_MARK_UNKNOWN;
	if (!strchr(fit->value, fit->decimal_mark))
		return TD_MARK_GROUPS;
	return whole ? TD_MARK_UNKNOWN : TD_MARK_IS_DECIMAL;
}

/* perf ends a line with the percentage, to two places, or with more. */
static bool is_cut_short(const struct parser *parser, const struct td_lines *line)
{
	const struct td_fields *fields = &parser->fields;
	const char *last = td_field(fields, fields->count - 1);
	double percent = td_number_real(parser->fit.count.percent_running);
	return line->unfinished && is_number(last) && strlen(last) < strlen("0.00") &&
	       parser->fit.count.running != TD_UNKNOWN && percent < 100;
}

static struct td_error *take_line(struct parser *parser, const struct td_lines *line,
				  struct td_perf_runs *runs)
{
	if (td_perf_is_start(line->text))
		td_perf_end_run(runs, TD_UNKNOWN);
	size_t fits = fit_any_separator(parser, line->text);
	const char *start = td_skip_blanks(line->text);
	if (!fits)
		return !*start || start[*start == '"'] == '#' ? NULL : take_misfit(parser, line, runs);
	if (fits > 1)
		return td_error_new(
			TD_E_CORRUPT,
			"ambiguous: a name holds the separator, and the fields can be read in %zu ways; "
			"run perf with another separator",
			fits);
	if (is_cut_short(parser, line))
		return td_error_new(TD_E_CORRUPT, "the file ends within this line; remove the line");
	struct fit *fit = &parser->fit;
	TD_TRY(td_perf_read_value(&fit->count, fit->value, strlen(fit->value), lone_mark(fit)));
	return td_perf_add(runs, &fit->count);
}

/* Any table could pass for the old form, so that needs a sure sign of perf. */
static bool has_sure_sign(const char *text)
{
	struct td_fields fields;
	for (struct td_lines line = { text }; td_lines_next(&line);)
		if (td_perf_is_start(line.text) || names_common_event(&fields, line.text))
			return true;
	return false;
}

static bool recognise(const char *text)
{
	struct parser parser = { 0 };
	for (struct td_lines line = { text }; td_lines_next(&line);)
		if (fit_any_separator(&parser, line.text) && parser.fit.decimal_mark)
			return true;
	return has_sure_sign(text);
}

static struct td_error *parse(const struct td_counter_file *file, const char *text, struct td_counts *counts)
{
	td_scoped(perf_runs) struct td_perf_runs runs = { file, counts };
	struct parser parser = { .fields.separator = ",", .old = has_sure_sign(text) };
	// One line in today's form rules out the old, and gives the separator by which to judge those before
	// it.
	struct parser scout = { 0 };
	for (struct td_lines line = { text }; td_lines_next(&line);) {
		if (fit_any_separator(&scout, line.text)) {
			parser = (struct parser){ .fields = scout.fields };
			break;
		}
	}
	for (struct td_lines line = { text }; td_lines_next(&line);)
		TD_TRY(td_error_wrap(take_line(&parser, &line, &runs), "line %zu", line.number));
	return td_perf_finish(&runs);
}

const struct td_counter_format td_perf_csv_format = { recognise, parse };

/* perf stat -x: finding the separator, and telling counts from other lines. */
#include "counter/parse/perf_fit.h"

enum {
	FEWEST_FIELDS = 5, // of a count in today's form
	MOST_GUESSES = 12, // of a line's separator
};

struct parser {
	struct td_fields fields;
	struct td_perf_fit fit;
	bool old; // lines may end after the event
};

static size_t fit_with(struct parser *parser, const char *line, const char *separator, size_t size)
{
	memcpy(parser->fields.separator, separator, size);
	parser->fields.separator[size] = '\0';
	if (!size || !td_fields_split(&parser->fields, line))
		return 0;
	size_t fits = td_perf_fit(&parser->fields, false, &parser->fit);
	bool usual = size == 1 &&
		     strchr(TD_USUAL_SEPARATORS, *separator); // the old form fits too easily otherwise
	return !fits && parser->old && usual ? td_perf_fit(&parser->fields, true, &parser->fit) : fits;
}

/* Try the separator of the line before, the usual ones, and whatever stands between two numbers. */
static size_t fit_any_separator(struct parser *parser, const char *line)
{
	if (!line[strcspn(line, "0123456789<")])
		return 0;
	char before[TD_SEPARATOR_SIZE];
	memcpy(before, parser->fields.separator, sizeof(before));
	size_t fits = fit_with(parser, line, before, strlen(before));
	for (const char *usual = TD_USUAL_SEPARATORS; !fits && *usual; usual++)
		fits = fit_with(parser, line, usual, 1);
	char guesses[MOST_GUESSES][TD_SEPARATOR_SIZE] = { "" };
	size_t guessed = 0;
	for (const char *at = line; !fits && guessed < MOST_GUESSES && *(at += strcspn(at, "0123456789"));) {
		at += td_digit_count(at);
		size_t size = strcspn(at, "0123456789"), same = 0;
		if (size >= TD_SEPARATOR_SIZE || !at[size] || *at == '.')
			continue;
		*(char *)mempcpy(guesses[guessed], at, size) = '\0';
		while (strcmp(guesses[same], guesses[guessed]) != 0)
			same++;
		if (same == guessed)
			fits = fit_with(parser, line, guesses[guessed++], size);
	}
	if (!fits)
		memcpy(parser->fields.separator, before, sizeof(before));
	return fits;
}

static struct td_error *cut_short(void)
{
	return td_error_new(TD_E_CORRUPT, "the file ends within this line; remove the line");
}

static struct td_error *take_misfit(struct parser *parser, const struct td_line_walk *line,
				    struct td_perf_runs *runs)
{
	struct td_fields *fields = &parser->fields, usual;
	const char *start = line->text + strspn(line->text, " \t\"");
	bool whole = td_fields_split(fields, line->text), resembles = td_perf_resembles_count(fields);
	if (!start[strspn(start, fields->separator)] || td_after(start, "# ") ||
	    (*start == '#' && !resembles))
		return NULL;
	if (whole && (!line->unfinished || !runs->open || fields->count > FEWEST_FIELDS) &&
	    td_perf_is_further_figure(fields))
		return NULL;
	if (line->unfinished && runs->open && fields->count <= FEWEST_FIELDS &&
	    (resembles || !strchr(start, ' ')))
		return cut_short();
	if (resembles)
		return td_perf_misfit(fields);
	if (td_perf_names_common_event(&usual, line->text))
		return td_perf_misfit(&usual);
	return td_perf_skip(runs, line->number);
}

/* A count without a unit is whole. Otherwise the percentage shows which mark is the decimal one. */
static enum td_lone_mark lone_mark(const struct td_perf_fit *fit)
{
	bool whole = !fit->count.unit || !*fit->count.unit || strcmp(fit->count.unit, "ns") == 0;
	if (fit->decimal_mark != '.' && fit->decimal_mark != ',')
		return whole ? TD_MARK_GROUPS : TD_MARK_UNKNOWN;
	if (!strchr(fit->value, fit->decimal_mark))
		return TD_MARK_GROUPS;
	return whole ? TD_MARK_UNKNOWN : TD_MARK_IS_DECIMAL;
}

/* perf ends a line with the percentage, to two places, or with more. */
static bool is_cut_short(const struct parser *parser, const struct td_line_walk *line)
{
	const struct td_fields *fields = &parser->fields;
	const char *last = td_field(fields, fields->count - 1);
	double percent = td_number_real(parser->fit.count.percent_running);
	return line->unfinished && td_number_length(last) && strlen(last) < strlen("0.00") &&
	       parser->fit.count.running != TD_UNKNOWN && percent < 100;
}

static struct td_error *take_line(struct parser *parser, const struct td_line_walk *line,
				  struct td_perf_runs *runs)
{
	if (!*line->text)
		return NULL;
	if (td_perf_is_start(line->text))
		td_perf_end_run(runs, TD_UNKNOWN);
	size_t fits = fit_any_separator(parser, line->text);
	if (!fits && td_perf_is_command(line->text)) {
		td_perf_end_run(runs, TD_UNKNOWN);
		return NULL;
	}
	if (!fits)
		return take_misfit(parser, line, runs);
	if (fits > 1)
		return td_error_new(
			TD_E_CORRUPT,
			"ambiguous: a name holds the separator, and the fields can be read in %zu ways; "
			"run perf with another separator",
			fits);
	if (is_cut_short(parser, line))
		return cut_short();
	struct td_perf_fit *fit = &parser->fit;
	TD_TRY(td_perf_read_value(&fit->count, fit->value, strlen(fit->value), lone_mark(fit)));
	return td_perf_add(runs, &fit->count);
}

/* Any table could pass for the old form, so that needs a sure sign of perf. */
static bool has_sure_sign(const char *text)
{
	struct td_fields fields;
	for (struct td_line_walk line = { text }; td_line_walk_next(&line);)
		if (*line.text &&
		    (td_perf_is_start(line.text) || td_perf_names_common_event(&fields, line.text)))
			return true;
	return false;
}

static bool recognise(const char *text)
{
	struct parser parser = { 0 };
	for (struct td_line_walk line = { text }; td_line_walk_next(&line);)
		if (fit_any_separator(&parser, line.text) && parser.fit.decimal_mark)
			return true;
	return has_sure_sign(text);
}

static struct td_error *parse(const struct td_counter_file *file, const char *text, struct td_counts *counts)
{
	td_scoped(perf_runs) struct td_perf_runs runs = { file, counts, .may_cut_percentages = true };
	td_scoped(free) char *head = TD_NEED(strndup(text, TD_COUNTER_HEAD_BYTES));
	struct parser parser = { .fields.separator = ",", .old = has_sure_sign(head) };
	// One line in today's form rules out the old, and gives the separator for the lines before it.
	struct parser scout = { 0 };
	for (struct td_line_walk line = { head }; td_line_walk_next(&line);) {
		if (fit_any_separator(&scout, line.text)) {
			parser = (struct parser){ .fields = scout.fields };
			break;
		}
	}
	for (struct td_line_walk line = { text }; td_line_walk_next(&line);) {
		TD_TRY(td_counter_progress(file, text, line.next));
		TD_TRY(td_error_wrap(take_line(&parser, &line, &runs), "line %zu", line.number));
	}
	return td_perf_finish(&runs);
}

const struct td_counter_format td_perf_csv_format = { false, recognise, parse };

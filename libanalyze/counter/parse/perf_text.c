/*
 * perf stat's default text, in columns that are padded with spaces:
 *
 *	[time] [place [cpus]] value [unit] event [cgroup] [# figure] [( +- error% )] [(percent%)]
 */
#include "counter/parse/perf.h"

#include <ctype.h>

#define HEADING "Performance counter stats for "

enum {
	MAX_WORDS = 3,
	TIME_DECIMALS = 9,
	MAX_FIGURE_GAP = 4,
};

struct parser {
	struct td_perf_runs *runs;
	bool in_table; // elsewhere, lines without a time are the command's own output
	bool after_count; // a line that starts with # continues that count
	bool top_down; // and that count has a top-down figure
};

static char *skip_blanks(char *text)
{
	return text + strspn(text, " \t");
}

/* Give the word at *@at, ending it with a NUL, and move on to the next. */
static char *take_word(char **at)
{
	char *word = *at, *end = word + strcspn(word, " \t");
	*at = skip_blanks(end);
	*end = '\0';
	return word;
}

/* The length of the value at @text, which a blank must follow; or 0. */
static size_t value_length(const char *text)
{
	size_t length = td_perf_status_length(text) ?: td_number_length(text);
	return isblank((unsigned char)text[length]) ? length : 0;
}

/* The text after an interval's time; all of it, if it has none. */
static char *take_time(char *text, int64_t *ts)
{
	size_t whole = td_digit_count(text), size = whole + 1 + TIME_DECIMALS;
	if (whole && text[whole] && td_digit_count(text + whole + 1) == TIME_DECIMALS &&
	    isblank((unsigned char)text[size]) && td_seconds_read(text, size, ts))
		return skip_blanks(text + size);
	const char *after_summary = td_after(text, "summary ");
	return after_summary ? skip_blanks(text + (after_summary - text)) : text;
}

/* The end of the last "-pid" that a value follows, as a thread's name may hold anything; or NULL. */
static char *thread_end(char *text)
{
	char *found = NULL;
	for (char *dash = strchr(text, '-'); dash; dash = strchr(dash + 1, '-')) {
		char *end = dash + 1 + td_digit_count(dash + 1);
		if (end > dash + 1 && isblank((unsigned char)*end) && value_length(skip_blanks(end)))
			found = end;
	}
	return found;
}

/* The text after a thread, CPU or core; all of it, if it has none. */
static char *take_place(char *text, struct td_perf_count *count)
{
	char *end = thread_end(text);
	if (end) {
		*end = '\0';
		count->place = text;
		return skip_blanks(end + 1);
	}
	char first[32];
	snprintf(first, sizeof(first), "%.*s", (int)strcspn(text, " \t"), text);
	const char *kind = td_perf_place_kind(first);
	if (kind)
		count->place = take_word(&text);
	// With -A, an event that has percore=1 is given by core, but without the number of CPUs.
	if (td_perf_place_has_cpus(kind) && value_length(skip_blanks(text + strcspn(text, " \t"))))
		count->cpus = take_word(&text);
	return text;
}

/* Read and cut off the percentages in brackets at the end of the line. */
static void take_percentages(char *text, struct td_perf_count *count)
{
	for (char *bracket; (bracket = strrchr(text, '('));) {
		const char *error = td_after(td_skip_blanks(bracket + 1), "+-");
		const char *share = td_after(bracket + 1, "scaled from") ?: bracket + 1; // before Linux 3.0
		const char *number = td_skip_blanks(error ?: share);
		size_t length = td_number_length(number);
		if (number[length] != '%' && !strstr(number, "nan%"))
			return;
		td_number_read(number, length, TD_MARK_IS_DECIMAL,
			       error ? &count->percent_error : &count->percent_running);
		*bracket = '\0';
	}
}

/* Before Linux 4.1 the share stood in square brackets. */
static void round_old_brackets(char *text)
{
	char *end = strstr(text, "%]"), *start = end ? memrchr(text, '[', end - text) : NULL;
	if (start) {
		*start = '(';
		end[1] = ')';
	}
}

static bool is_known_unit(const char *word)
{
	return strcmp(word, "msec") == 0 || strcmp(word, "ns") == 0 || strcmp(word, "MiB") == 0 ||
	       strcmp(word, "Joules") == 0;
}

/* Read "[unit] event [cgroup]" from just after the value. A unit stands one space from its value. */
static bool take_names(char *text, struct td_perf_count *count)
{
	bool next_to_value = skip_blanks(text) == text + 1;
	char *words[MAX_WORDS];
	size_t found = 0;
	for (text = skip_blanks(text); *text && *text != '#';) {
		char *word = take_word(&text);
		if (found && strcmp(word, "(msec)") == 0)
			count->unit = "msec";
		else if (found && (*word == '[' || td_after(word, "0x")))
			*strchr(words[found - 1], '\0') = ' '; // "event [pmu]" and "raw 0x3c" are one name
		else if (found == MAX_WORDS)
			return false;
		else
			words[found++] = word;
	}
	bool has_unit = found == MAX_WORDS || (found && is_known_unit(words[0])) ||
			(found == 2 && next_to_value && !td_perf_is_common_event(words[0]));
	if (found <= has_unit || !words[has_unit][td_number_length(words[has_unit])])
		return false;
	count->unit = has_unit ? words[0] : count->unit;
	count->event = words[has_unit];
	count->cgroup = found > has_unit + 1U ? words[found - 1] : NULL;
	return true;
}

/* "0.111 seconds time elapsed", or "0.111 +- 0.002 seconds time elapsed" of repeated runs. */
static bool read_elapsed(const char *text, int64_t *elapsed)
{
	if (!strstr(text, " seconds time elapsed"))
		return false;
	if (!td_seconds_read(text, td_number_length(text), elapsed))
		*elapsed = TD_UNKNOWN;
	return true;
}

/* Whether the line starts or ends a table. */
static bool take_frame(struct parser *parser, const char *text)
{
	int64_t elapsed = TD_UNKNOWN;
	bool heading = strstr(text, HEADING);
	if (td_after(text, "# Table of individual measurements")) {
		parser->in_table = false;
		return true;
	}
	if (!heading && !td_perf_is_start(text) && !read_elapsed(text, &elapsed))
		return false;
	if (!heading || !parser->runs->timed) // after intervals, a heading begins their summary
		td_perf_end_run(parser->runs, elapsed);
	parser->in_table = heading;
	parser->after_count = false;
	return true;
}

static struct td_error *not_a_count(void)
{
	return td_error_new(TD_E_CORRUPT, "expected a count and its event; import the file as perf wrote it, "
					  "and without --metric-only");
}

/* Copying from a terminal can join two lines. The second count shows by the wide gap before its event. */
static bool hides_another_count(const char *text)
{
	const char *mark = strchr(text, '#');
	for (const char *at = mark ? td_skip_blanks(mark + 1) : ""; (at = strchr(at, ' '));) {
		at = td_skip_blanks(at);
		const char *end = at + value_length(at), *next = td_skip_blanks(end);
		if (end > at && isalpha((unsigned char)*next) &&
		    (next - end > MAX_FIGURE_GAP || strchr(next, '#')))
			return true;
	}
	return false;
}

static bool is_top_down(const char *text)
{
	return strstr(text, " tma_");
}

/* "TopdownL1 (cpu_core) #" or "(software) #" heads figures whose events perf does not show. */
static bool is_group_of_figures(const char *text)
{
	text = td_skip_blanks(text + (isalpha((unsigned char)*text) ? strcspn(text, " ") : 0));
	if (*text == '(')
		text = td_skip_blanks(text + strcspn(text, " "));
	return *text == '#';
}

/* A count's percentages end its last line of figures. Top-down figures may follow that are not its own. */
static struct td_error *take_other_line(struct parser *parser, const char *text,
					const struct td_perf_count *count, size_t line)
{
	bool continues =
		parser->after_count && (*text == '#' || !*text) && (parser->top_down || !is_top_down(text));
	if (continues)
		td_perf_amend(parser->runs, count->percent_running, count->percent_error);
	parser->after_count = continues && count->percent_running.type == TD_NULL;
	if (!*text || is_group_of_figures(text))
		return NULL;
	if (isdigit((unsigned char)*text) || *text == '<' || strstr(text, "  ") || count->place)
		return not_a_count();
	return td_perf_skip(parser->runs, line);
}

static struct td_error *take_line(struct parser *parser, struct td_line_walk *line)
{
	char *text = skip_blanks(line->text);
	if (!*text || take_frame(parser, text) || td_perf_is_command(text))
		return NULL;
	struct td_perf_count count = TD_PERF_COUNT_INIT;
	text = take_time(text, &count.ts);
	if (!parser->in_table && count.ts == TD_UNKNOWN) {
		bool amid_counts = parser->runs->open && parser->runs->timed && *text != '#';
		return amid_counts ? td_perf_skip(parser->runs, line->number) : NULL;
	}
	if (td_after(text, "seconds "))
		return NULL;
	round_old_brackets(text);
	take_percentages(text, &count);
	text = take_place(text, &count);
	if (hides_another_count(text))
		return td_error_new(TD_E_CORRUPT, "two counts share this line; give each a line of its own");
	size_t length = value_length(text);
	if (!length)
		return take_other_line(parser, text, &count, line->number);
	parser->after_count = count.percent_running.type == TD_NULL;
	parser->top_down = is_top_down(text);
	if (!take_names(text + length, &count))
		return not_a_count();
	if (count.percent_running.type == TD_NULL)
		count.percent_running = td_integer(100);
	// perf gives a count no decimals, or two, or six; never three.
	bool fractional = count.unit && strcmp(count.unit, "msec") == 0;
	TD_TRY(td_perf_read_value(&count, text, length, fractional ? TD_MARK_UNKNOWN : TD_MARK_GROUPS));
	return td_perf_add(parser->runs, &count);
}

/* A table that was pasted without its heading, or that of -I, which has none. */
static bool has_padded_count(const char *text, bool *timed)
{
	for (struct td_line_walk line = { text }; td_line_walk_next(&line);) {
		struct td_perf_count count = TD_PERF_COUNT_INIT;
		char *at = take_time(skip_blanks(line.text), &count.ts);
		take_percentages(at, &count);
		at = take_place(at, &count);
		size_t length = value_length(at);
		*timed = count.ts != TD_UNKNOWN;
		if (length && at[length] == ' ' && take_names(at + length, &count) && !count.cgroup &&
		    (*timed || td_perf_is_common_event(count.event)))
			return true;
	}
	return false;
}

static bool recognise(const char *text)
{
	bool timed;
	return strstr(text, HEADING) || strstr(text, " counts unit events") || has_padded_count(text, &timed);
}

static struct td_error *parse(const struct td_counter_file *file, const char *text, struct td_counts *counts)
{
	td_scoped(perf_runs) struct td_perf_runs runs = { file, counts };
	bool timed = false;
	td_scoped(free) char *head = TD_NEED(strndup(text, TD_COUNTER_HEAD_BYTES));
	struct parser parser = { &runs, .in_table = !strstr(text, HEADING) &&
						    has_padded_count(head, &timed) && !timed };
	for (struct td_line_walk line = { text }; td_line_walk_next(&line);) {
		TD_TRY(td_counter_progress(file, text, line.next));
		TD_TRY(td_error_wrap(take_line(&parser, &line), "line %zu", line.number));
	}
	if (parser.in_table && runs.open)
		td_warn(file->observer, "no line tells the time elapsed, so the file may be cut short");
	return td_perf_finish(&runs);
}

const struct td_counter_format td_perf_text_format = { false, recognise, parse };

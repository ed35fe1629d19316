/*
 * Android's simpleperf stat, in columns or with --csv. A heading and the total time frame each table:
 *
 *	[thread pid tid] [cpu] count[(ms)] event [# figure] [(percent%)]
 */
#include "counter/parse/perf.h"

#include <ctype.h>

#define HEADING "Performance counter statistics"
#define FOOTER "Total test time"

enum {
	MAX_WORDS = 32,
};

struct parser {
	struct td_perf_runs runs;
	bool in_table, csv;
	bool titled, by_cpu; // what the line of titles says, which --csv lacks
};

struct words {
	char *at[MAX_WORDS];
	size_t count;
};

static void split(char *text, const char *separators, struct words *words)
{
	char *rest;
	words->count = 0;
	for (char *word = strtok_r(text, separators, &rest); word && words->count < MAX_WORDS;
	     word = strtok_r(NULL, separators, &rest))
		words->at[words->count++] = word;
}

static bool is_count(const char *word)
{
	size_t length = td_number_length(word);
	return length && (!word[length] || strcmp(word + length, "(ms)") == 0);
}

/* The position of the count: last but for the event, or with --csv the first that an event follows. */
static size_t find_count(const struct parser *parser, const struct words *words)
{
	for (size_t at = parser->csv ? 0 : td_max(words->count, 2) - 2; at + 1 < words->count; at++)
		if (is_count(words->at[at]) && isalpha((unsigned char)*words->at[at + 1]))
			return at;
	return SIZE_MAX;
}

/* Append the place that the first @count words name, as perf writes it. @line is their text, not yet split.
 */
static bool read_place(const struct parser *parser, const struct words *words, size_t count, const char *line,
		       struct td_buf *place, const char **cpu)
{
	size_t numbers = 0;
	while (numbers < count && td_is_digits(words->at[count - 1 - numbers]))
		numbers++;
	if (count == 1 && numbers) {
		td_buf_printf(place, "CPU%s", words->at[0]);
		return true;
	}
	bool by_cpu = parser->titled ? parser->by_cpu : numbers > 2 && count > 3;
	if (numbers < 2U + by_cpu || count < 3U + by_cpu)
		return false;
	*cpu = by_cpu ? words->at[--count] : NULL;
	int name_size = (int)(strchr(words->at[count - 3], '\0') - words->at[0]);
	td_buf_printf(place, "%.*s-%s", name_size, line, words->at[count - 1]);
	return true;
}

/* Unlike perf, simpleperf does not scale a count up. Older releases give the share of time that it ran. */
static bool ran_in_part(const char *line)
{
	const char *bracket = strrchr(line, '(');
	return bracket && td_after(bracket + 1 + td_digit_count(bracket + 1), "%)") &&
	       !td_after(bracket, "(100%");
}

static struct td_error *take_count(struct parser *parser, const struct td_line_walk *line)
{
	const char *text = td_skip_blanks(line->text);
	char copy[sizeof(line->text)];
	snprintf(copy, sizeof(copy), "%s", text);
	char *figure = parser->csv ? NULL : strrchr(copy, '#');
	if (figure)
		*figure = '\0';
	struct words words;
	split(copy, parser->csv ? "," : " \t", &words);
	size_t at = find_count(parser, &words);
	if (at == SIZE_MAX && !figure && !isdigit((unsigned char)*text))
		return td_perf_skip(&parser->runs, line->number);
	struct td_perf_count count = TD_PERF_COUNT_INIT;
	td_scoped(buf) struct td_buf place = { 0 };
	if (at == SIZE_MAX || (at && !read_place(parser, &words, at, text, &place, &count.cpu)))
		return td_error_new(TD_E_CORRUPT,
				    "expected a count and its event; import the file as simpleperf wrote it");
	TD_TRY(td_buf_check(&place));
	count.place = place.data;
	count.event = words.at[at + 1];
	size_t length = td_number_length(words.at[at]);
	count.unit = words.at[at][length] ? "msec" : NULL;
	TD_TRY(td_perf_read_value(&count, words.at[at], length,
				  count.unit ? TD_MARK_IS_DECIMAL : TD_MARK_GROUPS));
	TD_TRY(td_perf_add(&parser->runs, &count));
	struct td_counts *counts = parser->runs.counts;
	if (ran_in_part(text))
		counts->sources.at[counts->sources.count - 1].note =
			"Some counters ran for only a part of the time, and simpleperf does not scale them up.";
	return NULL;
}

static struct td_error *take_line(struct parser *parser, const struct td_line_walk *line)
{
	const char *text = td_skip_blanks(line->text), *heading = strstr(text, HEADING),
		   *footer = td_after(text, FOOTER);
	int64_t elapsed = TD_UNKNOWN;
	if (footer) {
		footer += strspn(footer, ":, \t");
		if (!td_seconds_read(footer, strspn(footer, "0123456789."), &elapsed))
			elapsed = TD_UNKNOWN;
	}
	if (heading || footer) {
		td_perf_end_run(&parser->runs, elapsed);
		parser->in_table = heading;
		parser->csv = heading && heading[strlen(HEADING)] == ',';
		parser->titled = false;
	} else if (*text == '#' && strstr(text, " event_name")) {
		parser->in_table = parser->titled = true;
		parser->by_cpu = strstr(text, " cpu ");
	} else if (parser->in_table && *text) {
		return take_count(parser, line);
	}
	return NULL;
}

static struct td_error *parse(const struct td_counter_file *file, const char *text, struct td_counts *counts)
{
	struct parser parser = { .runs = { file, counts, "simpleperf" } };
	struct td_error *error = NULL;
	for (struct td_line_walk line = { text }; !error && td_line_walk_next(&line);)
		error = td_counter_progress(file, text, line.next)
				?: td_error_wrap(take_line(&parser, &line), "line %zu", line.number);
	if (!error && parser.runs.open)
		td_warn(file->observer, "no line tells the total test time, so the file may be cut short");
	if (!error && !counts->samples.count)
		error = td_error_new(TD_E_UNSUPPORTED, "this output of simpleperf has no counts");
	error = error ?: td_perf_finish(&parser.runs);
	td_perf_runs_free(&parser.runs);
	return error;
}

static bool recognise(const char *text)
{
	return strstr(text, HEADING ":") || strstr(text, HEADING ",") || strstr(text, " # count / runtime");
}

const struct td_counter_format td_simpleperf_format = { false, recognise, parse };

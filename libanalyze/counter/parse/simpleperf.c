/*
 * Android's simpleperf stat, in columns or with --csv. A heading and the total time frame each table:
 *
 *	[thread pid tid] [cpu] count[(ms)] event [# figure] [(percent%)]
 */
#include "counter/parse/perf.h"

#include <ctype.h>
#include <math.h>

#define HEADING "Performance counter statistics"
#define FOOTER "Total test time"

enum {
	MAX_WORDS = 32,
};

/* What a line tells of the time that its counter ran. Each is 0 if it does not tell. */
struct running {
	double percent, ns;
	bool is_clock;
	bool is_ratio; // to another count, which ran when it did
};

struct parser {
	struct td_perf_runs runs;
	TD_VEC(struct running) table; // one for each of the last samples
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

/* Append the place that the first @count words of @line name, in the form that perf writes. */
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

/* After the event, older releases print the share of time that it ran, and newer ones count / runtime. */
static struct running read_running(const char *rest, struct td_value count, bool is_clock)
{
	static const struct {
		const char *name;
		double per_ns;
	} units[] = { { "GHz", 1 }, { "G/sec", 1 }, { "M/sec", 1e-3 }, { "K/sec", 1e-6 }, { "/sec", 1e-9 } };
	struct running running = { .ns = is_clock ? td_number_real(count) * 1e6 : 0, .is_clock = is_clock };
	const char *bracket = strrchr(rest, '(');
	if (bracket && td_after(bracket + 1 + td_digit_count(bracket + 1), "%)"))
		running.percent = fmax((double)strtoul(bracket + 1, NULL, 10), 0.25); // it is rounded
	rest += strspn(rest, " \t,#");
	size_t length = strspn(rest, "0123456789.");
	struct td_value rate;
	if (is_clock || td_number_read(rest, length, TD_MARK_IS_DECIMAL, &rate) != TD_NUMBER)
		return running;
	const char *unit = rest + length + strspn(rest + length, " ,");
	running.is_ratio = *unit == '%' || td_after(unit, "cycles per");
	for (size_t i = 0; i < td_countof(units); i++)
		if (td_after(unit, units[i].name) && td_number_real(rate) >= 0.1)
			running.ns = td_number_real(count) / (td_number_real(rate) * units[i].per_ns);
	return running;
}

/*
 * A clock is never multiplexed, so the share is measured against that of the same thread and CPU. With no
 * clock, a percentage on one CPU may only mean that the threads ran on others too.
 */
static double share_of(const struct running *running, const struct running *clock, bool by_cpu)
{
	if (running->percent)
		return clock && clock->percent ? running->percent / clock->percent
		       : by_cpu		       ? 1
					       : running->percent / 100;
	return clock && clock->ns && running->ns ? running->ns / clock->ns : 1;
}

/* Unlike perf, simpleperf prints a multiplexed count as it was counted. */
static struct td_error *scale_table(struct parser *parser)
{
	struct td_counts *counts = parser->runs.counts;
	size_t count = parser->table.count, first = counts->samples.count - count;
	parser->table.count = 0;
	td_scoped(map) struct td_map clocks = { 0 }, latest = { 0 }; // by labels
	for (size_t i = 0; i < count; i++)
		if (parser->table.at[i].is_clock)
			TD_TRY(td_map_put(&clocks, (uintptr_t)counts->samples.at[first + i].labels,
					  &parser->table.at[i]));
	for (size_t i = 0; i < count; i++) {
		struct td_metric_sample *sample = &counts->samples.at[first + i];
		struct running *running = &parser->table.at[i];
		if (running->is_ratio && !running->percent)
			running = td_map_get(&latest, (uintptr_t)sample->labels) ?: running;
		TD_TRY(td_map_put(&latest, (uintptr_t)sample->labels, running));
		double share = share_of(running, td_map_get(&clocks, (uintptr_t)sample->labels),
					strstr(sample->labels, "\"cpu\":"));
		if (running->is_clock || share > 0.995)
			continue;
		sample->percent_running = td_real(round(share * 1e4) / 100);
		sample->value = td_number_of(round(td_number_real(sample->raw) / share));
	}
	return NULL;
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
	const char *rest = text + (count.event - copy) + strlen(count.event);
	return td_vec_push(&parser->table, read_running(rest, count.value, count.unit));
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
		TD_TRY(scale_table(parser));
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
	error = error ?: scale_table(&parser) ?: td_perf_finish(&parser.runs);
	td_vec_free(&parser.table);
	td_perf_runs_free(&parser.runs);
	return error;
}

static bool recognise(const char *text)
{
	return strstr(text, HEADING ":") || strstr(text, HEADING ",") || strstr(text, " # count / runtime");
}

const struct td_counter_format td_simpleperf_format = { false, recognise, parse };

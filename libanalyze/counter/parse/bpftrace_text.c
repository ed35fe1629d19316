/*
 * bpftrace's default output. An entry of a map is "@name[key]: value". A key that holds a stack spans lines,
 * and a histogram or a time series follows its entry, with a line for each bucket or interval.
 */
#include "base/text.h"
#include "counter/number.h"
#include "counter/parse/bpftrace_maps.h"

#include <ctype.h>
#include <errno.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum {
	MAX_KEY_LINES = 4096,
	MAX_ROWS = 100000, // of one histogram or time series
};

/* The parts of an entry's first lines, within the file's text. */
struct entry {
	const char *name, *key, *value; // key is NULL if there is none
	size_t name_size, key_size;
	size_t further_lines; // that its key takes
};

struct parser {
	struct td_bpftrace_maps maps;
	struct td_line_walk line;
	struct td_buf name, key;
	struct td_strings keys; // of the current print
	bool blanks_separate; // false for a file in which every other line is blank
	bool after_blank, after_other;
};

static void td_drop_parser(struct parser *parser)
{
	td_drop_bpftrace_maps(&parser->maps);
	td_buf_free(&parser->name);
	td_buf_free(&parser->key);
	td_strings_free(&parser->keys);
}

/* A key may hold anything, so it ends at the line's last "]:" that a blank or the line's end follows. */
static const char *key_end(const char *text)
{
	for (const char *at = strchrnul(text, '\n'); at - text >= 2; at--)
		if (at[-2] == ']' && at[-1] == ':' && strchr(" \t\n", *at))
			return at - 2;
	return NULL;
}

static bool starts_entry(const char *text)
{
	text = td_skip_blanks(text);
	const char *end = *text == '@' ? text + 1 + strspn(text + 1, NAME_LETTERS) : "";
	return *end == '[' || (*end == ':' && strchr(" \t\n", end[1]));
}

/* For a line that starts_entry(). False if its key has no end. */
static bool split_entry(const char *text, struct entry *entry)
{
	text = td_skip_blanks(text);
	*entry = (struct entry){ text, .name_size = 1 + strspn(text + 1, NAME_LETTERS) };
	const char *end = text + entry->name_size;
	if (*end == '[') {
		entry->key = end + 1;
		for (const char *line = entry->key; !(end = key_end(line));) {
			line = strchr(line, '\n');
			if (!line++ || starts_entry(line) || ++entry->further_lines > MAX_KEY_LINES)
				return false;
		}
		entry->key_size = end++ - entry->key;
	}
	entry->value = td_skip_blanks(end + 1);
	return true;
}

/* "512", "-4" or "2K", where K is 1024. Moves *@at past it. */
static bool read_bound(const char **at, int64_t *bound)
{
	static const char suffixes[] = "KMGTPE";
	char *end;
	errno = 0;
	*bound = strtoll(*at, &end, 10);
	const char *suffix = *end ? strchr(suffixes, *end) : NULL;
	bool valid = end > *at && !errno && *bound != INT64_MIN &&
		     !(suffix &&
		       __builtin_mul_overflow(*bound, INT64_C(1) << 10 * (suffix - suffixes + 1), bound));
	*at = end + (suffix != NULL);
	return valid && *bound != INT64_MIN;
}

/* "[4, 8)", "[1]", "(..., 0)" or "[9, ...)", then the count and its bar. An open bound is TD_UNKNOWN. */
static bool read_bucket(const char *text, int64_t *min, int64_t *max, int64_t *count)
{
	const char *at = td_after(text, "(...");
	*min = *max = TD_UNKNOWN;
	if (!at && (*text != '[' || (at = text + 1, !read_bound(&at, min))))
		return false;
	if (*at != ',')
		*max = *min;
	else if (td_after(at = td_skip_blanks(at + 1), "..."))
		at += strlen("...");
	else if (read_bound(&at, max))
		*max -= *at == ')';
	else
		return false;
	if (*at != ')' && *at != ']')
		return false;
	at = td_skip_blanks(at + 1);
	return td_digit_count(at) && read_bound(&at, count) && *td_skip_blanks(at) == '|';
}

static json_t *integer_if_known(int64_t integer)
{
	return integer == TD_UNKNOWN ? json_null() : json_integer(integer);
}

static json_t *stored_string(const char *bytes, size_t size)
{
	td_scoped(buf) struct td_buf stored = { 0 };
	td_text_store(&stored, bytes, size);
	return stored.failed ? NULL : json_string(td_buf_text(&stored));
}

/* "12:30:01.250 |   *    | 4", where a value of - is an interval without one. The rest is the frame. */
static struct td_error *add_interval(const char *text, json_t *rows)
{
	size_t time_size = strspn(text, "0123456789:.");
	const char *value = strrchr(text, ' ');
	if (!memchr(text, ':', time_size) || !value || strcmp(++value, "-") == 0)
		return NULL;
	json_t *row = json_pack("{so so}", "interval_start", stored_string(text, time_size), "value",
				stored_string(value, strlen(value)));
	return json_array_append_new(rows, row) ? td_error_nomem() : NULL;
}

/* Move @lines to the next one that is not blank, and give its text; NULL at the end. */
static const char *next_filled(struct td_line_walk *lines)
{
	while (td_line_walk_next(lines))
		if (*lines->text)
			return td_skip_blanks(lines->text);
	return NULL;
}

static struct td_error *read_time_series(struct td_line_walk *line, json_t *rows)
{
	for (const char *text; (text = next_filled(line)) && !starts_entry(text);) {
		if (td_after(text, "v_"))
			return NULL;
		if (json_array_size(rows) >= MAX_ROWS)
			return td_error_new(TD_E_LIMIT, "a time series exceeds the limit of %d intervals",
					    MAX_ROWS);
		TD_TRY(add_interval(text, rows));
	}
	return td_error_new(TD_E_CORRUPT, "a time series is cut short; remove it");
}

static struct td_error *read_histogram(struct td_line_walk *line, json_t *rows)
{
	struct td_line_walk ahead = *line;
	int64_t min, max, count;
	for (const char *text; (text = next_filled(&ahead)) && strchr("[(", *text); *line = ahead) {
		if (!read_bucket(text, &min, &max, &count)) {
			if (!isdigit((unsigned char)text[1]) && !strchr(text, '|'))
				break;
			*line = ahead;
			return td_error_new(TD_E_CORRUPT, "expected a bucket such as \"[2, 4)  10 |@@|\"; "
							  "import the file as bpftrace wrote it");
		}
		if (json_array_size(rows) >= MAX_ROWS)
			return td_error_new(TD_E_LIMIT, "a histogram exceeds the limit of %d buckets",
					    MAX_ROWS);
		if (json_array_append_new(rows, json_pack("{so so sI}", "min", integer_if_known(min), "max",
							  integer_if_known(max), "count", (json_int_t)count)))
			return td_error_nomem();
	}
	return NULL;
}

/* "count 2, average 3, total 6", or "{ .count = 2, .average = 3, .total = 6 }". NULL for other text. */
static json_t *read_stats(const char *text)
{
	static const char *const names[] = { "count", "average", "total" };
	td_scoped(json) json_t *stats = json_object();
	for (size_t i = 0; i < td_countof(names); i++) {
		text = td_after(text + strspn(text, "{,. "), names[i]);
		if (!text)
			return NULL;
		text += strspn(text, " =");
		size_t size = strspn(text, "-0123456789");
		if (!size || json_object_set_new(stats, names[i], json_stringn(text, size)))
			return NULL;
		text += size;
	}
	return td_take(stats);
}

/* The value is at @text, or on the lines that follow parser->line, which then moves past them. */
static struct td_error *read_value(struct parser *parser, const char *text, enum td_bpftrace_type *type,
				   json_t **value)
{
	struct td_line_walk rest = { text }, ahead = parser->line;
	td_line_walk_next(&rest);
	const char *next = *rest.text ? NULL : next_filled(&ahead);
	if ((*value = read_stats(next ?: rest.text))) {
		*type = TD_BPFTRACE_STATS;
		parser->line = next ? ahead : parser->line;
		return NULL;
	}
	*type = TD_BPFTRACE_MAP;
	*value = *rest.text ? stored_string(rest.text, strlen(rest.text)) : json_array();
	if (!*value || !next)
		return *value ? NULL : td_error_nomem();
	// A time series starts with the ends of its scale, and then the form of its times.
	if (!starts_entry(next) && (next = next_filled(&ahead)) && td_after(next, "hh:mm:ss")) {
		*type = TD_BPFTRACE_TSERIES;
		parser->line = ahead;
		return read_time_series(&parser->line, *value);
	}
	*type = TD_BPFTRACE_HIST;
	return read_histogram(&parser->line, *value);
}

/* Nothing marks where a print ends. It has each key once, and blank lines only between histograms. */
static struct td_error *follow_prints(struct parser *parser, const struct entry *entry, bool one_line)
{
	const char *key = td_buf_text(&parser->key);
	bool same_map = parser->name.size == entry->name_size &&
			memcmp(parser->name.data, entry->name, entry->name_size) == 0;
	if (!same_map || parser->after_other ||
	    (one_line && parser->after_blank && parser->blanks_separate) ||
	    td_strings_find(&parser->keys, key, parser->key.size)) {
		td_strings_free(&parser->keys);
		td_buf_truncate(&parser->name, 0);
		td_buf_add(&parser->name, entry->name, entry->name_size);
		TD_TRY(td_buf_check(&parser->name)
			       ?: td_bpftrace_begin_print(&parser->maps, parser->name.data));
	}
	parser->after_blank = parser->after_other = false;
	return td_strings_add(&parser->keys, key, parser->key.size) ? NULL : td_error_nomem();
}

static struct td_error *take_entry(struct parser *parser, const char *text)
{
	struct entry entry;
	if (!split_entry(text, &entry))
		return td_error_new(TD_E_CORRUPT, "the key of this entry has no end; remove the entry");
	for (size_t i = 0; i < entry.further_lines; i++)
		td_line_walk_next(&parser->line);
	td_buf_truncate(&parser->key, 0);
	td_text_store(&parser->key, entry.key ?: "", entry.key_size);
	TD_TRY(td_buf_check(&parser->key));
	enum td_bpftrace_type type;
	td_scoped(json) json_t *value = NULL;
	TD_TRY(read_value(parser, entry.value, &type, &value));
	TD_TRY(follow_prints(parser, &entry, !json_is_array(value)));
	return td_bpftrace_add(&parser->maps, type, entry.key ? td_buf_text(&parser->key) : NULL, value);
}

static struct td_error *take_line(struct parser *parser, const char *start)
{
	const char *text = td_skip_blanks(parser->line.text), *lost = td_after(text, "Lost ");
	int64_t min, max, count;
	if (starts_entry(text))
		return take_entry(parser, start);
	if (read_bucket(text, &min, &max, &count))
		return td_error_new(TD_E_CORRUPT,
				    "no line such as \"@name:\" says whose bucket this is; add one");
	if (lost && td_digit_count(lost))
		td_bpftrace_note_loss(&parser->maps);
	parser->after_blank |= !*text;
	parser->after_other |= *text != '\0';
	return NULL;
}

static bool has_adjacent_lines(const char *text)
{
	bool filled = false;
	for (struct td_line_walk line = { text }; td_line_walk_next(&line); filled = *line.text)
		if (filled && *line.text)
			return true;
	return false;
}

static struct td_error *parse(const struct td_counter_file *file, const char *text, struct td_counts *counts)
{
	td_scoped(parser) struct parser parser = { .line.next = text,
						   .blanks_separate = has_adjacent_lines(text) };
	TD_TRY(td_bpftrace_begin(&parser.maps, file, counts));
	for (const char *start = text; td_line_walk_next(&parser.line); start = parser.line.next) {
		TD_TRY(td_counter_progress(file, text, start));
		struct td_error *error = take_line(&parser, start);
		if (error)
			return td_error_wrap(error, "line %zu", parser.line.number);
	}
	return td_bpftrace_finish(&parser.maps);
}

/* Other text may have a line like an entry too, so it takes a number, a bucket or bpftrace's greeting. */
static bool recognise(const char *text)
{
	struct entry entry;
	int64_t min, max, count;
	struct td_line_walk line = { text };
	for (const char *start = text; td_line_walk_next(&line); start = line.next) {
		const char *greeting = td_after(line.text, "Attaching ") ?: td_after(line.text, "Attached ");
		if ((greeting && td_after(greeting + td_digit_count(greeting), " probe")) ||
		    read_bucket(td_skip_blanks(line.text), &min, &max, &count))
			return true;
		if (!starts_entry(start) || !split_entry(start, &entry))
			continue;
		const char *digits = td_after(entry.value, "count ") ?: td_after(entry.value, "{ .count = ") ?: entry.value;
		if (td_digit_count(digits) && strchr(",\n", *td_skip_blanks(digits + td_digit_count(digits))))
			return true;
	}
	return false;
}

const struct td_counter_format td_bpftrace_text_format = { false, recognise, parse };

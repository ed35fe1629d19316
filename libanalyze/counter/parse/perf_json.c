/*
 * perf stat -j. It is often not JSON: perf does not escape names, writes the locale's decimal comma, and
 * in some releases leaves braces out. So this reads "key" : value pairs, and no JSON library can.
 */
#include "counter/parse/perf.h"

#include <ctype.h>

enum key {
	KEY_VALUE,
	KEY_EVENT,
	KEY_UNIT,
	KEY_RUNNING,
	KEY_PERCENT,
	KEY_ERROR,
	KEY_TIME,
	KEY_CGROUP,
	KEY_CPU,
	KEY_CPUS,
	KEY_PLACE,
	KEY_COUNT,
};

static const struct {
	const char *name;
	enum key key;
} keys[] = {
	{ "counter-value", KEY_VALUE },
	{ "event", KEY_EVENT },
	{ "unit", KEY_UNIT },
	{ "event-runtime", KEY_RUNNING },
	{ "pcnt-running", KEY_PERCENT },
	{ "variance", KEY_ERROR },
	{ "interval", KEY_TIME },
	{ "timestamp", KEY_TIME }, // as perf's manual calls it
	{ "cgroup", KEY_CGROUP },
	{ "cpu", KEY_CPU },
	{ "aggregate-number", KEY_CPUS },
	{ "counters", KEY_CPUS },
	{ "thread", KEY_PLACE },
	{ "core", KEY_PLACE },
	{ "cache", KEY_PLACE },
	{ "cluster", KEY_PLACE },
	{ "die", KEY_PLACE },
	{ "socket", KEY_PLACE },
	{ "node", KEY_PLACE },
};

/* The pairs of one count. */
struct object {
	const char *start; // in the file
	const char *values[KEY_COUNT];
	struct td_arena arena;
};

/* If @text starts with "key": then what follows it, else NULL. */
static const char *after_key(const char *text, size_t *key_size)
{
	if (*text != '"')
		return NULL;
	*key_size = strspn(text + 1, "abcdefghijklmnopqrstuvwxyz-");
	if (text[1 + *key_size] != '"')
		return NULL;
	const char *colon = td_skip_white(text + 2 + *key_size);
	return *colon == ':' ? td_skip_white(colon + 1) : NULL;
}

/* A quote closes a string where a key or the end of the object follows it. A thread ends in its pid. */
static const char *closing_quote(const char *text, bool thread)
{
	for (const char *at = text; *at && *at != '\n'; at++) {
		if (*at != '"' || (thread && (at == text || !isdigit((unsigned char)at[-1]))))
			continue;
		size_t key_size;
		const char *next = td_skip_blanks(at + 1);
		next = td_skip_blanks(next + (*next == ','));
		if (*next == '}' || *next == '\n' || after_key(next, &key_size))
			return at;
	}
	return NULL;
}

/* A string is taken as escaped only where it shows that a JSON writer has been at it. */
static char *copy_string(struct td_arena *arena, const char *text, size_t size)
{
	bool escaped = memmem(text, size, "\\\"", 2) || memmem(text, size, "\\\\", 2) ||
		       memmem(text, size, "\\u", 2) || memmem(text, size, "\\/", 2);
	td_scoped(json) json_t *string =
		escaped ? json_loadb(text - 1, size + 2, JSON_DECODE_ANY, NULL) : NULL;
	if (json_is_string(string))
		return td_arena_copy(arena, json_string_value(string), json_string_length(string));
	return td_arena_copy(arena, text, size);
}

/* Read the value at *@at into @object, and move past it. */
static struct td_error *take_pair(struct object *object, const char *key, size_t key_size, const char **at)
{
	const char *text = *at, *end;
	bool quoted = *text == '"';
	if (quoted) {
		end = closing_quote(++text, td_after(key, "thread\""));
	} else {
		end = text + strcspn(text, ",} \t\n");
		if (*end == ',' && td_digit_count(end + 1))
			end += 1 + td_digit_count(end + 1);
	}
	if (!end || !*end)
		return td_error_new(TD_E_CORRUPT, "the value of \"%.*s\" is cut short; remove the line",
				    (int)key_size, key);
	*at = end + quoted;
	for (size_t i = 0; i < td_countof(keys); i++) {
		if (strlen(keys[i].name) != key_size || !td_after(key, keys[i].name) ||
		    (!quoted && td_after(text, "null")))
			continue;
		const char **value = &object->values[keys[i].key];
		if (*value)
			return td_error_new(TD_E_CORRUPT, "one count has \"%s\" twice", keys[i].name);
		*value = TD_NEED(quoted ? copy_string(&object->arena, text, end - text)
					: td_arena_copy(&object->arena, text, end - text));
	}
	return NULL;
}

/* An absent value is NULL. */
static struct td_error *read_number(const char *text, struct td_value *number)
{
	if (text && td_number_read(text, strlen(text), TD_MARK_IS_DECIMAL, number) != TD_NUMBER)
		return td_error_new(TD_E_CORRUPT, "'%s' is not a number; import the file as perf wrote it",
				    text);
	return NULL;
}

static struct td_error *read_time(const char *text, int64_t *ts)
{
	char seconds[40];
	snprintf(seconds, sizeof(seconds), td_is_digits(text) ? "%s.0" : "%s", text);
	if (!td_seconds_read(seconds, strlen(seconds), ts))
		return td_error_new(TD_E_CORRUPT, "'%s' is not a time in seconds", text);
	return NULL;
}

static struct td_error *add_object(struct td_perf_runs *runs, const char *const *values)
{
	if (!values[KEY_EVENT] &&
	    (!values[KEY_VALUE] || values[KEY_RUNNING])) // only a figure that perf derived
		return NULL;
	if (!values[KEY_VALUE] || !values[KEY_EVENT] || !*values[KEY_EVENT])
		return td_error_new(TD_E_CORRUPT,
				    "a count needs both \"counter-value\" and \"event\"; remove the line");
	struct td_perf_count count = TD_PERF_COUNT_INIT;
	count.event = values[KEY_EVENT];
	count.unit = values[KEY_UNIT];
	count.cgroup = values[KEY_CGROUP];
	count.place = values[KEY_PLACE];
	count.cpus = values[KEY_CPUS];
	char cpu[32];
	if (values[KEY_CPU]) {
		snprintf(cpu, sizeof(cpu), "CPU%s", values[KEY_CPU]);
		count.place = cpu;
	}
	if (values[KEY_TIME])
		TD_TRY(read_time(values[KEY_TIME], &count.ts));
	struct td_value running = td_null();
	TD_TRY(read_number(values[KEY_RUNNING], &running));
	count.running = running.type == TD_INTEGER ? running.integer : TD_UNKNOWN;
	TD_TRY(read_number(values[KEY_PERCENT], &count.percent_running));
	TD_TRY(read_number(values[KEY_ERROR], &count.percent_error));
	TD_TRY(td_perf_read_value(&count, values[KEY_VALUE], strlen(values[KEY_VALUE]), TD_MARK_IS_DECIMAL));
	return td_perf_add(runs, &count);
}

/* Read the pairs at *@at for as long as they follow one another, and move past them. */
static struct td_error *take_object(struct td_perf_runs *runs, struct object *object, const char **at)
{
	size_t key_size;
	for (const char *value; (value = after_key(*at, &key_size));) {
		TD_TRY(take_pair(object, *at + 1, key_size, &value));
		*at = value + strspn(value, ", \t\n");
	}
	if (**at == '"' || (!**at && (*at)[-1] != '\n'))
		return td_error_new(TD_E_CORRUPT, "the count is cut short; remove the line");
	return add_object(runs, object->values);
}

static struct td_error *parse(const struct td_counter_file *file, const char *text, struct td_counts *counts)
{
	td_scoped(perf_runs) struct td_perf_runs runs = { file, counts, .may_cut_percentages = true };
	size_t key_size;
	for (const char *at = text; *(at += strspn(at, "{}[], \t\n"));) {
		TD_TRY(td_counter_progress(file, text, at));
		if (!after_key(at, &key_size)) {
			if (td_perf_is_start(at))
				td_perf_end_run(&runs, TD_UNKNOWN);
			else if (*at != '#')
				TD_TRY(td_perf_skip(&runs, runs.skipped ? 0 : td_line_number(text, at)));
			bool comment = *at == '#';
			while (*++at && *at != '\n' && (comment || !td_after(at, "{\"")))
				;
			continue;
		}
		struct object object = { at };
		struct td_error *error = take_object(&runs, &object, &at);
		td_arena_free(&object.arena);
		if (error)
			return td_error_wrap(error, "line %zu", td_line_number(text, object.start));
	}
	return td_perf_finish(&runs);
}

static bool recognise(const char *text)
{
	size_t key_size;
	const char *key = strstr(text, "\"counter-value\"") ?: strstr(text, "\"metric-value\"");
	return key && after_key(key, &key_size);
}

const struct td_counter_format td_perf_json_format = { true, recognise, parse };

/* text REGEXP pattern, and regexp_extract(text, pattern[, group]), with PCRE2's patterns. */
#include "sql/functions.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct pattern {
	pcre2_code *code;
	pcre2_match_data *match;
};

static void free_pattern(void *kept)
{
	struct pattern *pattern = kept;
	pcre2_match_data_free(pattern->match);
	pcre2_code_free(pattern->code);
	free(pattern);
}

static struct td_error *pattern_error(int code, sqlite3_value *pattern)
{
	PCRE2_UCHAR cause[256];
	pcre2_get_error_message(code, cause, sizeof(cause));
	return td_error_new(TD_E_INVALID, "the regular expression '%.80s': %s", sqlite3_value_text(pattern),
			    cause);
}

static struct td_error *compile(sqlite3_value *source, struct pattern *pattern)
{
	int code;
	PCRE2_SIZE offset;
	const unsigned char *text = sqlite3_value_text(source);
	pattern->code = pcre2_compile(text, sqlite3_value_bytes(source), PCRE2_UTF | PCRE2_MATCH_INVALID_UTF,
				      &code, &offset, NULL);
	if (!pattern->code)
		return pattern_error(code, source);
	pattern->match = pcre2_match_data_create_from_pattern(pattern->code, NULL);
	return pattern->match ? NULL : td_error_nomem();
}

static struct td_error *search(const struct pattern *pattern, sqlite3_value *source, sqlite3_value *subject,
			       bool *found)
{
	const unsigned char *text = sqlite3_value_text(subject) ?: (const unsigned char *)"";
	int status =
		pcre2_match(pattern->code, text, sqlite3_value_bytes(subject), 0, 0, pattern->match, NULL);
	*found = status > 0;
	return *found || status == PCRE2_ERROR_NOMATCH ? NULL : pattern_error(status, source);
}

static struct td_error *test(sqlite3_context *context, const struct pattern *pattern, int count,
			     sqlite3_value **arguments)
{
	(void)count;
	bool found;
	TD_TRY(search(pattern, arguments[0], arguments[1], &found));
	sqlite3_result_int(context, found);
	return NULL;
}

static struct td_error *extract(sqlite3_context *context, const struct pattern *pattern, int count,
				sqlite3_value **arguments)
{
	int64_t groups = pcre2_get_ovector_count(pattern->match) - 1, group = groups > 0;
	if (count == 3)
		group = sqlite3_value_numeric_type(arguments[2]) == SQLITE_INTEGER
				? sqlite3_value_int64(arguments[2])
				: pcre2_substring_number_from_name(
					  pattern->code, sqlite3_value_text(arguments[2]) ?: (PCRE2_SPTR) "");
	if (group < 0 || group > groups)
		return td_error_new(TD_E_INVALID, "the regular expression '%.80s' has no group %.40s",
				    sqlite3_value_text(arguments[1]), sqlite3_value_text(arguments[2]));
	bool found;
	TD_TRY(search(pattern, arguments[1], arguments[0], &found));
	const PCRE2_SIZE *range = pcre2_get_ovector_pointer(pattern->match) + 2 * group;
	if (found && range[0] != PCRE2_UNSET && range[0] <= range[1])
		sqlite3_result_text(context,
				    ((const char *)sqlite3_value_text(arguments[0]) ?: "") + range[0],
				    (int)(range[1] - range[0]), SQLITE_TRANSIENT);
	return NULL;
}

static const struct function {
	const char *name;
	int count, pattern_at;
	typeof(test) *run;
} functions[] = {
	{ "regexp", 2, 0, test },
	{ "regexp_extract", 2, 1, extract },
	{ "regexp_extract", 3, 1, extract },
};

/* SQLite keeps the compiled pattern for as long as that argument stays the same. */
static void dispatch(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	for (int i = 0; i < count; i++)
		if (sqlite3_value_type(arguments[i]) == SQLITE_NULL)
			return;
	const struct function *function = sqlite3_user_data(context);
	struct pattern *kept = sqlite3_get_auxdata(context, function->pattern_at);
	struct pattern *pattern = kept ?: calloc(1, sizeof(*pattern));
	struct td_error *error = !pattern ? td_error_nomem()
				 : kept	  ? NULL
					  : compile(arguments[function->pattern_at], pattern);
	error = error ?: function->run(context, pattern, count, arguments);
	if (error)
		td_sql_fail(context, error);
	if (pattern && !kept)
		sqlite3_set_auxdata(context, function->pattern_at, pattern, free_pattern);
}

struct td_error *td_sql_register_regexp(sqlite3 *sqlite)
{
	for (size_t i = 0; i < td_countof(functions); i++) {
		int status =
			sqlite3_create_function(sqlite, functions[i].name, functions[i].count, TD_SQL_PURE,
						(void *)&functions[i], dispatch, NULL, NULL);
		// A host's own regexp() cannot be replaced from within "SELECT load_extension()", and stays.
		if (status && status != SQLITE_BUSY)
			return td_error_sqlite(sqlite);
	}
	return NULL;
}

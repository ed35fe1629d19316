/* text REGEXP pattern, and regexp_extract(text, pattern[, group]), with PCRE2's patterns. */
#include "sql/call.h"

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

static struct td_error *test(const struct td_sql_call *call, const struct pattern *pattern)
{
	bool found;
	return search(pattern, call->arguments[0], call->arguments[1], &found)
		       ?: td_sql_give(call->context, td_integer(found));
}

static struct td_error *extract(const struct td_sql_call *call, const struct pattern *pattern)
{
	sqlite3_value **arguments = call->arguments;
	int64_t groups = pcre2_get_ovector_count(pattern->match) - 1, group = groups > 0;
	if (call->count == 3)
		group = td_sql_has_integer(call, 2)
				? sqlite3_value_int64(arguments[2])
				: pcre2_substring_number_from_name(
					  pattern->code, sqlite3_value_text(arguments[2]) ?: (PCRE2_SPTR) "");
	if (group < 0 || group > groups)
		return td_error_new(TD_E_INVALID, "the regular expression '%.80s' has no group %.40s",
				    sqlite3_value_text(arguments[1]), sqlite3_value_text(arguments[2]));
	bool found;
	TD_TRY(search(pattern, arguments[1], arguments[0], &found));
	const PCRE2_SIZE *range = pcre2_get_ovector_pointer(pattern->match) + 2 * group;
	if (!found || range[0] == PCRE2_UNSET || range[0] > range[1])
		return NULL;
	return td_sql_give(call->context,
			   td_sized_text((td_sql_text_at(call, 0) ?: "") + range[0], range[1] - range[0]));
}

/* SQLite keeps the compiled pattern for as long as that argument stays the same. */
static struct td_error *run(const struct td_sql_call *call)
{
	for (int i = 0; i < call->count; i++)
		if (sqlite3_value_type(call->arguments[i]) == SQLITE_NULL)
			return NULL;
	bool extracts = strcmp(call->function->name, "regexp") != 0;
	int pattern_at = extracts ? 1 : 0;
	struct pattern *kept = sqlite3_get_auxdata(call->context, pattern_at);
	struct pattern *pattern = TD_NEED(kept ?: calloc(1, sizeof(*pattern)));
	struct td_error *error = kept ? NULL : compile(call->arguments[pattern_at], pattern);
	error = error ?: (extracts ? extract : test)(call, pattern);
	if (!kept)
		sqlite3_set_auxdata(call->context, pattern_at, pattern, free_pattern);
	return error;
}

const struct td_sql_function td_regexp_functions[] = {
	{ "regexp", 2, 2, run, TD_SQL_YIELDS },
	{ "regexp_extract", 2, 3, run, TD_SQL_YIELDS },
	{ 0 },
};

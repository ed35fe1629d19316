/* We print times as 9.55 and 1.00 ms, but store nanoseconds. Comparing with the former finds nothing. */
#include "base/times.h"
#include "base/vec.h"
#include "query/kinds.h"
#include "query/steps.h"

#include <ctype.h>
#include <inttypes.h>

struct statement {
	struct td_db *db;
	TD_VEC(struct td_token) tokens;
};

static struct td_token token_at(const struct statement *statement, ptrdiff_t at)
{
	return at >= 0 && (size_t)at < statement->tokens.count ? statement->tokens.at[at]
							       : (struct td_token){ "" };
}

static bool is_at(const struct statement *statement, ptrdiff_t at, const char *words)
{
	return td_token_is_any(token_at(statement, at), words);
}

/* A whole number is seconds only if it lies outside the trace as it is, and inside as seconds. */
static bool reads_as_seconds(const struct td_db *db, struct td_token number, enum td_column_kind kind,
			     int64_t *ns)
{
	const char *at = number.text, *end = at + number.size;
	if (!td_decimal_read(&at, end, TD_NS_PER_SECOND, ns) || at != end)
		return false;
	if (*ns % TD_NS_PER_SECOND)
		return true;
	return kind == TD_COLUMN_TIME && *ns && *ns / TD_NS_PER_SECOND < db->first_ts &&
	       td_time_add(*ns, TD_NS_PER_SECOND) > db->first_ts && *ns - TD_NS_PER_SECOND < db->last_ts;
}

/* Whether it warned of the literal at @at, which @column is compared with. */
static bool check_literal(const struct statement *statement, struct td_token column, ptrdiff_t at)
{
	const struct td_db *db = statement->db;
	if (is_at(statement, at - 1, "* / + -") || is_at(statement, at + 1, "* / + - |"))
		return false;
	struct td_token literal = token_at(statement, at), inner = literal;
	bool is_text = *literal.text == '\'' && literal.size >= 2;
	if (is_text)
		inner = (struct td_token){ literal.text + 1, literal.size - 2 };
	int64_t ns;
	if (reads_as_seconds(db, inner, td_column_kind_by_name(column), &ns))
		td_warn(&db->observer,
			"%.*s counts nanoseconds, but is compared with %.*s\nHint: for %.*s seconds, write ns('%.*ss') or %" PRId64,
			(int)column.size, column.text, (int)literal.size, literal.text, (int)inner.size,
			inner.text, (int)inner.size, inner.text, ns);
	else if (is_text && isdigit((uint8_t)*inner.text) && isalpha((uint8_t)inner.text[inner.size - 1]))
		td_warn(&db->observer,
			"%.*s counts nanoseconds, but is compared with the text %.*s, which sorts after every number\n"
			"Hint: write ns(%.*s)",
			(int)column.size, column.text, (int)literal.size, literal.text, (int)literal.size,
			literal.text);
	else
		return false;
	return true;
}

/* The number of tokens of the comparison that starts at @at, in the direction @step. */
static ptrdiff_t comparison_length(const struct statement *statement, ptrdiff_t at, ptrdiff_t step)
{
	ptrdiff_t length = 0;
	while (is_at(statement, at + step * length, "< > = !"))
		length++;
	return length;
}

/* The column may stand as w.dur or as max(dur). In a product or a quotient, its unit is another. */
static bool check_column(const struct statement *statement, ptrdiff_t at)
{
	struct td_token column = token_at(statement, at);
	ptrdiff_t first = is_at(statement, at - 1, ".") ? at - 2 : at, last = at;
	if (is_at(statement, first - 1, "(") && is_at(statement, last + 1, ")") &&
	    is_at(statement, first - 2, "min max sum total avg median")) {
		first -= 2;
		last++;
	}
	if (is_at(statement, first - 1, "* / SET") || is_at(statement, last + 1, "* /"))
		return false;
	last += is_at(statement, last + 1, "NOT");
	if (is_at(statement, last + 1, "BETWEEN"))
		return check_literal(statement, column, last + 2) ||
		       (is_at(statement, last + 3, "AND") && check_literal(statement, column, last + 4));
	ptrdiff_t after = comparison_length(statement, last + 1, 1),
		  before = comparison_length(statement, first - 1, -1);
	return (after && check_literal(statement, column, last + 1 + after)) ||
	       (before && check_literal(statement, column, first - 1 - before));
}

void td_hint_at_times(struct td_db *db, sqlite3_stmt *stmt)
{
	char *sql = db->ticks ? NULL : sqlite3_expanded_sql(stmt);
	struct statement statement = { db };
	td_scoped(error) struct td_error *error = NULL;
	struct td_token token;
	for (const char *rest = sql ?: ""; !error && td_token_next(&rest, &token);)
		error = td_vec_push(&statement.tokens, token);
	for (ptrdiff_t at = 0; (size_t)at < statement.tokens.count; at++) {
		enum td_column_kind kind = td_column_kind_by_name(token_at(&statement, at));
		if ((kind == TD_COLUMN_TIME || kind == TD_COLUMN_DURATION) && check_column(&statement, at))
			break;
	}
	td_vec_free(&statement.tokens);
	sqlite3_free(sql);
}

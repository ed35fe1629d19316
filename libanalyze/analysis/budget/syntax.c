/* Reading budgets: KIND [SELECTOR=VALUE]... STATISTIC<LIMIT..., with > for a lower bound. */
#include "analysis/budget/budget.h"

#include "analysis/latency/request.h"
#include "base/times.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define EXAMPLE "wakeup comm=audio* p99<200us"

enum {
	MILLION = 1000000,
};

struct parser {
	const char *at;
	struct td_arena *arena;
	struct td_budget common; // the kind and the selectors
	struct td_buf common_text;
	TD_VEC(struct td_budget) limits;
};

static void td_drop_parser(struct parser *parser)
{
	td_buf_free(&parser->common_text);
	td_vec_free(&parser->limits);
}

struct td_error *td_budgets_new(struct td_budgets **budgets)
{
	*budgets = calloc(1, sizeof(**budgets));
	return *budgets ? NULL : td_error_nomem();
}

void td_budgets_free(struct td_budgets *budgets)
{
	if (!budgets)
		return;
	td_vec_free(&budgets->list);
	td_arena_free(&budgets->definitions.arena);
	td_arena_free(&budgets->arena);
	free(budgets);
}

static bool at_end(struct parser *parser)
{
	parser->at += strspn(parser->at, BLANKS);
	return !*parser->at || *parser->at == '#';
}

/** Take @size bytes. Running out of memory is remembered, and gives an empty word. */
static const char *take(struct parser *parser, size_t size)
{
	const char *word = td_arena_copy(parser->arena, parser->at, size);
	parser->at += size;
	parser->common_text.failed |= !word;
	return word ?: "";
}

/** After any blanks, take what comes before one of @stops. */
static const char *take_word(struct parser *parser, const char *stops)
{
	parser->at += strspn(parser->at, BLANKS);
	return take(parser, strcspn(parser->at, stops));
}

/** NULL if a quote is not closed. */
static const char *take_value(struct parser *parser)
{
	if (*parser->at != '"' && *parser->at != '\'')
		return take_word(parser, BLANKS);
	const char *end = strchr(parser->at + 1, *parser->at);
	if (!end)
		return NULL;
	parser->at++;
	const char *value = take(parser, end - parser->at);
	parser->at++;
	return value;
}

static struct td_error *parse_value(struct parser *parser, const char *key, const char **value)
{
	if (*value)
		return td_error_new(TD_E_INVALID, "%s is given twice", key);
	bool spaced = strspn(parser->at, BLANKS) > 0;
	parser->at += strspn(parser->at, BLANKS);
	const char *written = parser->at;
	*value = take_value(parser);
	if (!*value)
		return td_error_new(TD_E_INVALID, "a quote is not closed");
	// "comm=$UNSET p99<1ms" must not take the limit for the name.
	if (!**value || (spaced && !strchr("'\"", *written) && strpbrk(*value, "<=>")))
		return td_error_new(TD_E_INVALID, "%s= has no value", key);
	td_buf_printf(&parser->common_text, " %s=%.*s", key, (int)(parser->at - written), written);
	return NULL;
}

static struct td_error *parse_selector(struct parser *parser, const char *key)
{
	struct td_selection *selection = &parser->common.selection;
	const struct {
		const char *key, **value;
		bool is_list;
	} selectors[] = {
		{ "comm", &selection->comm },	   { "pid", &selection->pids, true },
		{ "from", &selection->from },	   { "name", &parser->common.name },
		{ "cpu", &selection->cpus, true }, { "to", &selection->to },
		{ "buffer", &selection->buffer },  { "priority", &parser->common.priorities },
	};
	for (size_t i = 0; i < td_countof(selectors); i++) {
		if (strcasecmp(key, selectors[i].key) != 0)
			continue;
		TD_TRY(parse_value(parser, key, selectors[i].value));
		td_scoped(vec) td_ranges list = { 0 };
		if (selectors[i].value == &parser->common.priorities)
			return td_priorities_parse(*selectors[i].value, parser->common.kind, &list);
		return selectors[i].is_list ? td_ranges_parse(*selectors[i].value, key, &list) : NULL;
	}
	return td_error_new(
		TD_E_INVALID,
		"'%s=' selects nothing: use comm, pid, cpu, name, priority, buffer, from or to; a limit takes '<' or '>'",
		key);
}

/** "99", "99.9", or "999" for the same. */
static bool read_percentile(const char *digits, uint32_t *millionths)
{
	size_t size = strlen(digits);
	int64_t unit = MILLION / 100, value;
	if (strspn(digits, DIGITS) == size && strcmp(digits, "100") != 0)
		for (size_t i = 2; i < size; i++)
			unit /= 10;
	const char *at = digits;
	if (size > strlen("99.9999") || !unit || !td_decimal_read(&at, digits + size, unit, &value) || *at ||
	    value <= 0 || value > MILLION)
		return false;
	*millionths = value;
	return true;
}

static struct td_error *parse_statistic(const char *name, struct td_budget *budget)
{
	static const struct {
		const char *name;
		enum td_statistic statistic;
		uint32_t millionths;
	} named[] = {
		{ "max", TD_STATISTIC_PERCENTILE, MILLION },
		{ "median", TD_STATISTIC_PERCENTILE, MILLION / 2 },
		{ "min", TD_STATISTIC_PERCENTILE, 0 },
		{ "mean", TD_STATISTIC_MEAN },
		{ "total", TD_STATISTIC_TOTAL },
		{ "count", TD_STATISTIC_COUNT },
	};
	budget->statistic_name = name;
	for (size_t i = 0; i < td_countof(named); i++) {
		if (strcasecmp(name, named[i].name) == 0) {
			budget->statistic = named[i].statistic;
			budget->millionths = named[i].millionths;
			return NULL;
		}
	}
	budget->statistic = TD_STATISTIC_PERCENTILE;
	if ((*name == 'p' || *name == 'P') && read_percentile(name + 1, &budget->millionths))
		return NULL;
	return td_error_new(
		TD_E_INVALID,
		"'%s' is not a statistic: use max, min, mean, total, count, or a percentile such as "
		"p50 or p99.9",
		name);
}

/** A number, and its unit even if a blank comes between. */
static const char *take_amount(struct parser *parser)
{
	const char *number = take_word(parser, BLANKS);
	if (number[strspn(number, DIGITS ".")] || at_end(parser))
		return number;
	const char *next = parser->at, *unit = take_word(parser, BLANKS "=<>");
	if (!at_end(parser) && strchr("=<>", *parser->at)) {
		parser->at = next;
		return number;
	}
	const char *amount = td_arena_printf(parser->arena, "%s%s", number, unit);
	parser->common_text.failed |= !amount;
	return amount ?: "";
}

static struct td_error *parse_count(const char *text, int64_t *count)
{
	const char *at = text;
	if (!text[strspn(text, DIGITS)] && td_decimal_read(&at, text + strlen(text), 1, count))
		return NULL;
	return td_error_new(TD_E_INVALID, "'%s' is not a count: write a whole number", text);
}

static struct td_error *parse_limit(struct parser *parser, const char *statistic, bool is_lower)
{
	struct td_budget limit = { .is_lower = is_lower, .inclusive = *parser->at == '=' };
	parser->at += limit.inclusive;
	TD_TRY(parse_statistic(statistic, &limit));
	limit.text = take_amount(parser);
	TD_TRY(limit.statistic == TD_STATISTIC_COUNT ? parse_count(limit.text, &limit.limit)
						     : td_duration_parse(limit.text, &limit.limit));
	return td_vec_push(&parser->limits, limit);
}

static struct td_error *parse_term(struct parser *parser)
{
	const char *word = take_word(parser, BLANKS "=<>");
	switch (at_end(parser) ? '\0' : *parser->at++) {
	case '=':
		return parse_selector(parser, word);
	case '<':
		return parse_limit(parser, word, false);
	case '>':
		return parse_limit(parser, word, true);
	default:
		return td_error_new(
			TD_E_INVALID,
			"'%s' is neither a selector such as comm=NAME nor a limit such as p99<200us", word);
	}
}

static struct td_error *parse_budget(struct td_budgets *budgets, const char *text)
{
	td_scoped(parser) struct parser parser = { text, &budgets->arena };
	const char *kind = take_word(&parser, BLANKS);
	if (!*kind || strpbrk(kind, "=<>"))
		return td_error_new(TD_E_INVALID, "start with a kind of latency, as in '" EXAMPLE "'");
	TD_TRY(td_latency_kind_named(td_definitions_kinds(&budgets->definitions), kind, &parser.common.kind));
	td_buf_puts(&parser.common_text, kind);
	while (!at_end(&parser))
		TD_TRY(parse_term(&parser));
	if (!parser.limits.count)
		return td_error_new(TD_E_INVALID, "it has no limit: write it like '" EXAMPLE "'");
	TD_TRY(td_buf_check(&parser.common_text));

	td_vec_each(budget, &parser.limits) {
		budget->kind = parser.common.kind;
		budget->selection = parser.common.selection;
		budget->name = parser.common.name;
		budget->priorities = parser.common.priorities;
		budget->text = td_arena_printf(&budgets->arena, "%s %s%c%s%s", parser.common_text.data,
					       budget->statistic_name, budget->is_lower ? '>' : '<',
					       budget->inclusive ? "=" : "", budget->text);
		TD_TRY(budget->text ? td_vec_push(&budgets->list, *budget) : td_error_nomem());
	}
	return NULL;
}

struct td_error *td_budgets_add(struct td_budgets *budgets, const char *text)
{
	if (td_definition_in(text))
		return td_definitions_add(&budgets->definitions, td_definition_in(text));
	size_t before = budgets->list.count;
	struct td_error *error = parse_budget(budgets, text);
	if (error)
		budgets->list.count = before;
	return td_error_wrap(error, "budget '%s'", text);
}

struct td_error *td_budgets_define(struct td_budgets *budgets, const struct td_definitions *definitions)
{
	const char *text;
	for (size_t i = 0; (text = td_definitions_text(definitions, i)); i++)
		TD_TRY(td_definitions_add(&budgets->definitions, text));
	return NULL;
}

const struct td_definitions *td_budgets_definitions(const struct td_budgets *budgets)
{
	return budgets ? &budgets->definitions : NULL;
}

struct td_error *td_budgets_read(struct td_budgets *budgets, const char *path)
{
	td_scoped(lines) struct td_lines lines = { 0 };
	TD_TRY(td_lines_read(path, &lines));
	TD_TRY(td_definitions_add_lines(&budgets->definitions, &lines, path));
	size_t before = budgets->list.count;
	td_vec_each(line, &lines.all)
		if (!td_definition_in(line->text))
			TD_TRY(td_error_wrap(td_budgets_add(budgets, line->text), "%s:%u", path,
					     line->number));
	if (budgets->list.count == before)
		return td_error_new(TD_E_INVALID, "%s: it has no budget: write a line like '" EXAMPLE "'",
				    path);
	return NULL;
}

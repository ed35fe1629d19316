/*
 *	condition  = test { ("&&" | "||") test }	from left to right, as in trace-cmd
 *	test       = "!" test | sum [ comparison sum ]
 *	sum        = operand { arithmetic operand }	from left to right
 *	operand    = number | string | field | "(" condition ")"
 */
#include "base/condition.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

enum {
	MAX_TERMS = 2000, // bounds the depth of recursion
};

struct parser {
	struct td_condition *condition;
	const char *at;
	unsigned terms;
};

/* One that starts another comes after it. */
static const struct {
	const char *spelling;
	enum td_term_kind kind;
} operators[] = {
	{ "&&", TD_TERM_BOTH },	       { "||", TD_TERM_EITHER },   { "==", TD_TERM_EQUAL },
	{ "!=", TD_TERM_UNEQUAL },     { "<=", TD_TERM_AT_MOST },  { ">=", TD_TERM_AT_LEAST },
	{ "=~", TD_TERM_MATCH },       { "!~", TD_TERM_MISMATCH }, { "<<", TD_TERM_SHIFT_LEFT },
	{ ">>", TD_TERM_SHIFT_RIGHT }, { "<", TD_TERM_BELOW },	   { ">", TD_TERM_ABOVE },
	{ "+", TD_TERM_ADD },	       { "-", TD_TERM_SUBTRACT },  { "*", TD_TERM_MULTIPLY },
	{ "/", TD_TERM_DIVIDE },       { "%", TD_TERM_REMAINDER }, { "&", TD_TERM_BIT_AND },
	{ "|", TD_TERM_BIT_OR },       { "^", TD_TERM_BIT_XOR },   { "!", TD_TERM_NOT },
};

static struct td_error *expected(const struct parser *parser, const char *what)
{
	if (!*parser->at)
		return td_error_new(TD_E_INVALID, "expected %s at the end", what);
	return td_error_new(TD_E_INVALID, "expected %s at \"%.30s\"", what, parser->at);
}

static char peek(struct parser *parser)
{
	while (isspace((unsigned char)*parser->at))
		parser->at++;
	return *parser->at;
}

/* Take the next operator if its kind is from @first to @last. */
static bool take_operator(struct parser *parser, enum td_term_kind first, enum td_term_kind last,
			  enum td_term_kind *kind)
{
	peek(parser);
	for (size_t i = 0; i < td_countof(operators); i++) {
		size_t size = strlen(operators[i].spelling);
		if (strncmp(parser->at, operators[i].spelling, size) != 0)
			continue;
		*kind = operators[i].kind;
		if (*kind < first || *kind > last)
			return false;
		parser->at += size;
		return true;
	}
	return false;
}

static struct td_error *count_term(struct parser *parser)
{
	if (++parser->terms <= MAX_TERMS)
		return NULL;
	return td_error_new(TD_E_INVALID, "it has more than the limit of %d terms", MAX_TERMS);
}

/* Replace *@term by a new one that has it on the left. */
static struct td_error *add_term(struct parser *parser, enum td_term_kind kind, struct td_term **term)
{
	struct td_term *added = TD_NEED(td_arena_alloc(&parser->condition->arena, sizeof(*added)));
	*added = (struct td_term){ kind, *term };
	*term = added;
	return count_term(parser);
}

static struct td_error *parse_number(struct parser *parser, struct td_term *term)
{
	char *end;
	errno = 0;
	term->number = strtoull(parser->at, &end, 0);
	if (errno || end == parser->at || isalnum((unsigned char)*end))
		return expected(parser, "an integer of 64 bits");
	parser->at = end;
	return NULL;
}

static struct td_error *parse_string(struct parser *parser, struct td_term *term)
{
	const char *start = parser->at + 1, *end = start;
	for (; *end && *end != *parser->at; end++)
		end += *end == '\\' && end[1];
	if (!*end)
		return expected(parser, "a string with a closing quote");
	char *text = TD_NEED(td_arena_copy(&parser->condition->arena, start, end - start));
	for (char *escape = text; (escape = strchr(escape, '\\')); escape++)
		if (escape[1] == *end)
			memmove(escape, escape + 1, strlen(escape));
	term->text = text;
	parser->at = end + 1;
	return NULL;
}

static struct td_error *parse_field(struct parser *parser, struct td_term *term)
{
	const char *start = parser->at;
	while (isalnum((unsigned char)*parser->at) || *parser->at == '_')
		parser->at++;
	if (parser->at == start)
		return expected(parser, "a field, a number or a quoted string");
	term->text = td_arena_copy(&parser->condition->arena, start, parser->at - start);
	term->slot = parser->condition->fields.count;
	return term->text ? td_vec_push(&parser->condition->fields, term) : td_error_nomem();
}

static struct td_error *parse_condition(struct parser *parser, struct td_term **term);

static struct td_error *parse_operand(struct parser *parser, struct td_term **term)
{
	char first = peek(parser);
	if (first == '"' || first == '\'')
		return add_term(parser, TD_TERM_STRING, term) ?: parse_string(parser, *term);
	if (first == '-' || isdigit((unsigned char)first))
		return add_term(parser, TD_TERM_NUMBER, term) ?: parse_number(parser, *term);
	if (first != '(')
		return add_term(parser, TD_TERM_FIELD, term) ?: parse_field(parser, *term);
	parser->at++;
	TD_TRY(count_term(parser) ?: parse_condition(parser, term));
	if (peek(parser) != ')')
		return expected(parser, "an operator or \")\"");
	parser->at++;
	return NULL;
}

static struct td_error *parse_sum(struct parser *parser, struct td_term **term)
{
	TD_TRY(parse_operand(parser, term));
	for (enum td_term_kind kind; take_operator(parser, TD_TERM_SHIFT_LEFT, TD_TERM_BIT_XOR, &kind);) {
		TD_TRY(add_term(parser, kind, term) ?: parse_operand(parser, &(*term)->right));
		if ((*term)->left->kind == TD_TERM_STRING || (*term)->right->kind == TD_TERM_STRING)
			return td_error_new(TD_E_INVALID, "arithmetic does not work on strings");
	}
	return NULL;
}

static struct td_error *compile_pattern(struct td_condition *condition, struct td_term *match)
{
	TD_TRY(td_vec_reserve(&condition->patterns, condition->patterns.count + 1));
	match->pattern = TD_NEED(td_arena_alloc(&condition->arena, sizeof(*match->pattern)));
	if (regcomp(match->pattern, match->right->text, REG_ICASE | REG_NOSUB) != 0)
		return td_error_new(TD_E_INVALID, "\"%s\" is not a regular expression", match->right->text);
	return td_vec_push(&condition->patterns, match->pattern);
}

static struct td_error *check_comparison(struct td_condition *condition, struct td_term *term)
{
	bool is_match = term->kind == TD_TERM_MATCH || term->kind == TD_TERM_MISMATCH;
	if (!is_match && term->left->kind != TD_TERM_STRING && term->right->kind != TD_TERM_STRING)
		return NULL;
	if (term->left->kind != TD_TERM_FIELD || term->right->kind != TD_TERM_STRING ||
	    (!is_match && term->kind != TD_TERM_EQUAL && term->kind != TD_TERM_UNEQUAL))
		return td_error_new(TD_E_INVALID, "compare text as FIELD == \"text\", or with !=, =~ or !~");
	term->left->as_text = true;
	return is_match ? compile_pattern(condition, term) : NULL;
}

static struct td_error *parse_test(struct parser *parser, struct td_term **term)
{
	enum td_term_kind kind;
	if (take_operator(parser, TD_TERM_NOT, TD_TERM_NOT, &kind))
		return add_term(parser, kind, term) ?: parse_test(parser, &(*term)->left);
	TD_TRY(parse_sum(parser, term));
	if (!take_operator(parser, TD_TERM_EQUAL, TD_TERM_MISMATCH, &kind))
		return (*term)->kind == TD_TERM_STRING ? expected(parser, "a comparison") : NULL;
	TD_TRY(add_term(parser, kind, term) ?: parse_sum(parser, &(*term)->right));
	return check_comparison(parser->condition, *term);
}

static struct td_error *parse_condition(struct parser *parser, struct td_term **term)
{
	TD_TRY(parse_test(parser, term));
	for (enum td_term_kind kind; take_operator(parser, TD_TERM_BOTH, TD_TERM_EITHER, &kind);)
		TD_TRY(add_term(parser, kind, term) ?: parse_test(parser, &(*term)->right));
	return NULL;
}

struct td_error *td_condition_parse(struct td_condition *condition, const char *text)
{
	struct parser parser = { condition, text };
	struct td_term *root = NULL;
	TD_TRY(parse_condition(&parser, &root));
	if (peek(&parser))
		return expected(&parser, "an operator such as == or &&");
	condition->root = root;
	return NULL;
}

void td_condition_free(struct td_condition *condition)
{
	td_vec_each(pattern, &condition->patterns)
		regfree(*pattern);
	td_vec_free(&condition->patterns);
	td_vec_free(&condition->fields);
	td_arena_free(&condition->arena);
}

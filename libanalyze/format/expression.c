// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it
#include "format/expression.h"

#include "base/scope.h"
#include "format/c_text.h"
#include "format/c_type.h"
#include "format/evaluate.h"

#include <ctype.h>

enum {
	MAX_DEPTH = 200,
	MAX_WORD = 128,
};

struct parser {
	const char *at;
	const struct td_event_type *type;
	struct td_abi abi;
	struct td_arena *arena;
	unsigned nesting;
	bool failed, out_of_memory;
};

typedef const struct td_expression *node;

static const struct td_expression unknown = { TD_EXPRESSION_UNKNOWN };

static node parse_choice(struct parser *parser);
static node parse_unary(struct parser *parser);

static node fail(struct parser *parser)
{
	parser->failed = true;
	return &unknown;
}

static void *keep(struct parser *parser, const void *bytes, size_t size)
{
	void *kept = td_arena_alloc(parser->arena, size + 1);
	parser->out_of_memory |= !kept;
	parser->failed |= !kept;
	return kept ? memcpy(kept, bytes, size) : NULL;
}

static node make(struct parser *parser, struct td_expression made)
{
	for (size_t i = 0; i < td_countof(made.operands) && made.operands[i]; i++) {
		made.depth = td_max(made.depth, made.operands[i]->depth + 1);
		made.descendants += made.operands[i]->descendants + 1;
	}
	return parser->failed || made.depth > MAX_DEPTH ? fail(parser)
							: keep(parser, &made, sizeof(made)) ?: &unknown;
}

static node make_number(struct parser *parser, uint64_t bits, unsigned size, bool is_signed)
{
	return make(parser,
		    (struct td_expression){ TD_EXPRESSION_NUMBER, .number = { bits, size, is_signed } });
}

static const char *after_blanks(const char *at)
{
	return at + strspn(at, " \t\n");
}

static char peek(struct parser *parser)
{
	return *(parser->at = after_blanks(parser->at));
}

static bool accept(struct parser *parser, const char *token)
{
	bool found =
		!parser->failed && peek(parser) == *token && strncmp(parser->at, token, strlen(token)) == 0;
	parser->at += found ? strlen(token) : 0;
	return found;
}

static void expect(struct parser *parser, const char *token)
{
	parser->failed |= !accept(parser, token);
}

static void read_word(struct parser *parser, char word[MAX_WORD])
{
	size_t length = td_c_word_length(parser->at = after_blanks(parser->at));
	parser->failed |= !length || length >= MAX_WORD;
	snprintf(word, MAX_WORD, "%.*s", (int)length, parser->at);
	parser->at += length;
}

/* Move past the bracket that closes the open one. */
static node skip_arguments(struct parser *parser)
{
	do
		parser->at = td_c_argument_end(parser->at);
	while (accept(parser, ","));
	expect(parser, ")");
	return &unknown;
}

static node parse_number(struct parser *parser)
{
	char *end;
	uint64_t bits = strtoull(parser->at, &end, 0);
	bool is_decimal = *parser->at != '0', is_unsigned = false;
	unsigned size = 4;
	for (unsigned longs = 0; *end && strchr("uUlL", *end); end++)
		if (tolower(*end) == 'u')
			is_unsigned = true;
		else
			size = longs++ ? 8 : parser->abi.long_size;
	parser->at = end;
	if (bits > (is_decimal && !is_unsigned ? INT32_MAX : UINT32_MAX))
		size = 8;
	return make_number(parser, bits, size, !is_unsigned && !(bits >> (8 * size - 1)));
}

static node parse_literal(struct parser *parser)
{
	td_scoped(buf) struct td_buf text = { 0 };
	bool is_character = *parser->at == '\'';
	do
		td_c_unquote(&parser->at, &text);
	while (!is_character && peek(parser) == '"');
	parser->out_of_memory |= text.failed;
	if (is_character)
		return make_number(parser, (uint8_t)*td_buf_text(&text), 4, true);
	return make(parser, (struct td_expression){ TD_EXPRESSION_STRING,
						    .text = keep(parser, td_buf_text(&text), text.size) });
}

static node parse_field(struct parser *parser)
{
	char name[MAX_WORD];
	read_word(parser, name);
	const struct td_field *field = td_type_field(parser->type, name);
	return field ? make(parser, (struct td_expression){ TD_EXPRESSION_FIELD, .field = field }) : &unknown;
}

/* Before Linux 4.1, formats had the names of these enums in place of their values. */
static node parse_constant(struct parser *parser, const char *word)
{
	static const char *const enums[][11] = {
		{ "false", "true" },
		{ "HRTIMER_NORESTART", "HRTIMER_RESTART" },
		{ "HI_SOFTIRQ", "TIMER_SOFTIRQ", "NET_TX_SOFTIRQ", "NET_RX_SOFTIRQ", "BLOCK_SOFTIRQ",
		  "BLOCK_IOPOLL_SOFTIRQ", "TASKLET_SOFTIRQ", "SCHED_SOFTIRQ", "HRTIMER_SOFTIRQ",
		  "RCU_SOFTIRQ" },
	};
	for (size_t i = 0; i < td_countof(enums); i++)
		for (size_t value = 0; enums[i][value]; value++)
			if (strcmp(enums[i][value], word) == 0)
				return make_number(parser, value, 4, true);
	return make(parser, (struct td_expression){ TD_EXPRESSION_VARIABLE,
						    .text = keep(parser, word, strlen(word)) });
}

/* ", { value, name }..." A row whose value the file does not tell is left out. */
static const struct td_value_name *parse_names(struct parser *parser)
{
	const struct td_value_name *first = NULL, **last = &first;
	while (accept(parser, ",") && accept(parser, "{")) {
		if (accept(parser, "}"))
			continue;
		node value = parse_choice(parser);
		expect(parser, ",");
		node name = parse_choice(parser);
		accept(parser, ",");
		expect(parser, "}");
		struct td_c_integer number;
		if (name->kind != TD_EXPRESSION_STRING ||
		    !td_expression_number(value, &(struct td_evaluation){ parser->abi }, &number))
			continue;
		struct td_value_name *row =
			keep(parser, &(struct td_value_name){ number.bits, name->text }, sizeof(*row));
		*last = row;
		last = row ? &row->next : last;
	}
	return first;
}

static node parse_sizeof(struct parser *parser)
{
	char name[MAX_WORD];
	snprintf(name, sizeof(name), "%.*s", (int)(td_c_argument_end(parser->at) - parser->at), parser->at);
	const struct td_field *field =
		td_starts_with(name, "REC->") ? td_type_field(parser->type, name + strlen("REC->")) : NULL;
	unsigned size = field ? field->size : td_c_type_named(name, parser->abi.long_size).size;
	skip_arguments(parser);
	if (td_starts_with(name, "struct {")) // how BUILD_BUG_ON_ZERO() writes 0
		return make_number(parser, 0, parser->abi.long_size, false);
	return size ? make_number(parser, size, parser->abi.long_size, false) : &unknown;
}

static const struct helper {
	const char *name; // without "__", and without the "rel_" and "_u64" of its twins
	const char *arguments; // f: a field's name, e: an expression, s: a string, t: a table
	struct td_expression result; // a cast of no size gives the first argument
} helpers[] = {
	{ "get_str", "f", { TD_EXPRESSION_CAST } },
	{ "get_dynamic_array", "f", { TD_EXPRESSION_CAST } },
	{ "get_sockaddr", "f", { TD_EXPRESSION_CAST } },
	{ "get_dynamic_array_len", "f", { TD_EXPRESSION_LENGTH } },
	{ "get_bitmask", "f", { TD_EXPRESSION_BITMASK } },
	{ "get_cpumask", "f", { TD_EXPRESSION_CPU_LIST } },
	{ "print_hex", "ee", { TD_EXPRESSION_HEX, .text = " " } },
	{ "print_hex_str", "ee", { TD_EXPRESSION_HEX, .text = "" } },
	{ "print_array", "eee", { TD_EXPRESSION_ARRAY } },
	{ "print_dynamic_array", "fe", { TD_EXPRESSION_ARRAY } },
	{ "print_symbolic", "et", { TD_EXPRESSION_SYMBOLIC } },
	{ "print_flags", "est", { TD_EXPRESSION_FLAGS } },
	{ "builtin_expect", "ee", { TD_EXPRESSION_CAST } },
	{ "builtin_constant_p", "e", { TD_EXPRESSION_NUMBER, .number = { 0, 4, true } } },
	{ "builtin_choose_expr", "eee", { TD_EXPRESSION_CHOICE } },
	{ "builtin_bswap16", "e", { TD_EXPRESSION_SWAP, .number.size = 2 } },
	{ "builtin_bswap32", "e", { TD_EXPRESSION_SWAP, .number.size = 4 } },
	{ "builtin_bswap64", "e", { TD_EXPRESSION_SWAP, .number.size = 8 } },
	{ "fswab16", "e", { TD_EXPRESSION_SWAP, .number.size = 2 } },
	{ "fswab32", "e", { TD_EXPRESSION_SWAP, .number.size = 4 } },
	{ "fswab64", "e", { TD_EXPRESSION_SWAP, .number.size = 8 } },
};

static const struct helper *find_helper(char *word)
{
	static const char *const twins[] = { "_rel", "_u64" };
	for (size_t i = 0; i < td_countof(twins); i++) {
		char *mark = strstr(word, twins[i]);
		if (mark)
			memmove(mark, mark + strlen(twins[i]), strlen(mark + strlen(twins[i])) + 1);
	}
	for (size_t i = 0; i < td_countof(helpers) && td_starts_with(word, "__"); i++)
		if (strcmp(word + 2, helpers[i].name) == 0)
			return &helpers[i];
	return NULL;
}

static node parse_call(struct parser *parser, char *word)
{
	const struct helper *helper = find_helper(word);
	if (!helper)
		return strcmp(word, "sizeof") == 0 ? parse_sizeof(parser) : skip_arguments(parser);
	struct td_expression call = helper->result;
	size_t count = 0;
	for (const char *kind = helper->arguments; *kind && *kind != 't'; kind++) {
		if (count)
			expect(parser, ",");
		node argument = *kind == 'f' ? parse_field(parser) : parse_choice(parser);
		if (*kind == 's')
			call.text = argument->kind == TD_EXPRESSION_STRING ? argument->text : "";
		else
			call.operands[count++] = argument;
	}
	if (strchr(helper->arguments, 't'))
		call.names = parse_names(parser);
	expect(parser, ")");
	return make(parser, call);
}

static node parse_primary(struct parser *parser)
{
	char first = peek(parser);
	if (isdigit((unsigned char)first))
		return parse_number(parser);
	if (first == '"' || first == '\'')
		return parse_literal(parser);
	if (accept(parser, "(")) {
		if (peek(parser) == '{')
			return skip_arguments(parser);
		// Macros leave (REC)->field.
		if (accept(parser, "REC)->"))
			return parse_field(parser);
		node inner = parse_choice(parser);
		expect(parser, ")");
		return inner;
	}
	char word[MAX_WORD];
	read_word(parser, word);
	if (strcmp(word, "REC") == 0 && accept(parser, "->"))
		return parse_field(parser);
	return accept(parser, "(") ? parse_call(parser, word) : parse_constant(parser, word);
}

/* Take "(type)" if it comes next. Only what follows it tells an unknown typedef from a variable. */
static bool accept_cast(struct parser *parser, struct td_c_integer *type)
{
	if (peek(parser) != '(')
		return false;
	const char *start = after_blanks(parser->at + 1), *end = start;
	for (size_t length; (length = td_c_word_length(end)); end = after_blanks(end + length))
		continue;
	size_t stars = strspn(end, "* ");
	if (end == start || end[stars] != ')')
		return false;
	char name[MAX_WORD];
	snprintf(name, sizeof(name), "%.*s", (int)(end + stars - start), start);
	struct td_c_type named = td_c_type_named(name, parser->abi.long_size);
	const char *next = after_blanks(end + stars + 1);
	if (!named.size && !isalnum((unsigned char)*next) && !(*next && strchr("(_~\"", *next)))
		return false;
	*type = (struct td_c_integer){ .size = named.size, .is_signed = named.is_signed };
	parser->at = next;
	return true;
}

static node parse_prefixed(struct parser *parser)
{
	static const char *const prefixes[] = { "-", "+", "!", "~", "&", "*" };
	for (size_t i = 0; i < td_countof(prefixes); i++)
		if (accept(parser, prefixes[i]))
			return make(parser, (struct td_expression){ TD_EXPRESSION_UNARY, .text = prefixes[i],
								    .operands = { parse_unary(parser) } });
	struct td_c_integer type;
	if (accept_cast(parser, &type))
		return make(parser, (struct td_expression){ TD_EXPRESSION_CAST, .number = type,
							    .operands = { parse_unary(parser) } });
	node operand = parse_primary(parser);
	while (accept(parser, "[")) {
		operand =
			make(parser, (struct td_expression){ TD_EXPRESSION_INDEX,
							     .operands = { operand, parse_choice(parser) } });
		expect(parser, "]");
	}
	return operand;
}

static node parse_nested(struct parser *parser, node (*parse)(struct parser *))
{
	if (parser->failed || parser->nesting == 2 * MAX_DEPTH)
		return fail(parser);
	parser->nesting++;
	node parsed = parse(parser);
	parser->nesting--;
	return parsed;
}

static node parse_unary(struct parser *parser)
{
	return parse_nested(parser, parse_prefixed);
}

/* Longer operators come before those that they start with. */
static const struct binary_operator {
	const char *text;
	int precedence;
} operators[] = {
	{ "||", 1 }, { "&&", 2 }, { "==", 6 }, { "!=", 6 }, { "<<", 8 }, { ">>", 8 },
	{ "<=", 7 }, { ">=", 7 }, { "<", 7 },  { ">", 7 },  { "|", 3 },	 { "^", 4 },
	{ "&", 5 },  { "+", 9 },  { "-", 9 },  { "*", 10 }, { "/", 10 }, { "%", 10 },
};

static const struct binary_operator *next_operator(struct parser *parser)
{
	for (size_t i = 0; i < td_countof(operators); i++)
		if (peek(parser) == *operators[i].text &&
		    strncmp(parser->at, operators[i].text, strlen(operators[i].text)) == 0)
			return &operators[i];
	return NULL;
}

static node parse_binary(struct parser *parser, int least_precedence)
{
	node left = parse_unary(parser);
	for (const struct binary_operator *next; (next = next_operator(parser)) &&
						 next->precedence >= least_precedence &&
						 accept(parser, next->text);)
		left = make(parser,
			    (struct td_expression){
				    TD_EXPRESSION_BINARY, .text = next->text,
				    .operands = { left, parse_binary(parser, next->precedence + 1) } });
	return left;
}

static node parse_conditional(struct parser *parser)
{
	node condition = parse_binary(parser, 1);
	if (!accept(parser, "?"))
		return condition;
	node yes = peek(parser) == ':' ? NULL : parse_choice(parser);
	expect(parser, ":");
	node no = parse_choice(parser);
	if (!yes) // GNU's a ?: b
		return make(parser, (struct td_expression){ TD_EXPRESSION_BINARY,
							    .text = "?:", .operands = { condition, no } });
	return make(parser,
		    (struct td_expression){ TD_EXPRESSION_CHOICE, .operands = { condition, yes, no } });
}

static node parse_choice(struct parser *parser)
{
	return parse_nested(parser, parse_conditional);
}

const struct td_expression *td_expression_parse(const char **at, const struct td_event_type *type,
						struct td_abi abi, struct td_arena *arena)
{
	struct parser parser = { *at, type, abi, arena };
	node parsed = parse_choice(&parser);
	*at = td_c_argument_end(*at);
	if (parser.out_of_memory)
		return NULL;
	return parser.failed || after_blanks(parser.at) != *at ? &unknown : parsed;
}
// NOLINTEND(misc-no-recursion)

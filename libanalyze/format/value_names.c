// NOLINTBEGIN(misc-no-recursion): the parser bounds a tree's depth
#include "format/value_names.h"

#include "base/scope.h"
#include "format/pointed.h"

enum {
	MOST_WORK_FOR_A_ROW = 1024, // nodes visited, so that listing a table costs in proportion to its text
};

/* How an expression uses the fields. */
struct uses {
	bool field, others;
};

static void note_other(struct td_value_names *names, const struct td_field *other)
{
	for (size_t i = 0; i < names->other_count; i++)
		if (names->others[i] == other)
			return;
	if (names->other_count < td_countof(names->others) && other->class == TD_CLASS_NUMBER)
		names->others[names->other_count++] = other;
}

/* @noted, unless it is NULL, gets the other fields. */
static struct uses uses_of(const struct td_expression *expression, const struct td_field *field,
			   struct td_value_names *noted)
{
	bool is_field = expression->kind == TD_EXPRESSION_FIELD;
	struct uses uses = { is_field && expression->field == field, is_field && expression->field != field };
	if (uses.others && noted)
		note_other(noted, expression->field);
	for (size_t i = 0; i < td_countof(expression->operands) && expression->operands[i]; i++) {
		struct uses inner = uses_of(expression->operands[i], field, noted);
		uses = (struct uses){ uses.field || inner.field, uses.others || inner.others };
	}
	return uses;
}

static bool is_table_of(const struct td_expression *expression, const struct td_field *field)
{
	if (!expression->names)
		return false;
	struct uses uses = uses_of(expression->operands[0], field, NULL);
	return uses.field && !uses.others;
}

static bool has_table(const struct td_expression *expression, const struct td_field *field)
{
	if (expression->kind == TD_EXPRESSION_CHOICE)
		return has_table(expression->operands[1], field) || has_table(expression->operands[2], field);
	if (expression->kind == TD_EXPRESSION_CAST)
		return has_table(expression->operands[0], field);
	return is_table_of(expression, field);
}

/*
 * A name is made of the %s conversions that have a table for the field, and of those that use the field and
 * follow one with no text between, as the "+" of sched_switch's "R+" does.
 */
static const struct td_wording_part *next_part(const struct td_value_names *names,
					       const struct td_wording_part *after)
{
	const struct td_wording_part *part = after ? after->next : names->wording;
	if (after && part && !part->text_size && part->how.letter == 's' &&
	    uses_of(part->value, names->field, NULL).field)
		return part;
	while (part && !(part->how.letter == 's' && has_table(part->value, names->field)))
		part = part->next;
	return part;
}

bool td_value_names_find(const struct td_wording_part *wording, struct td_abi abi,
			 const struct td_field *field, struct td_value_names *names)
{
	*names = (struct td_value_names){ abi, field, wording };
	if (!field || field->class != TD_CLASS_NUMBER)
		return false;
	for (const struct td_wording_part *part = NULL; (part = next_part(names, part));)
		uses_of(part->value, field, names);
	return next_part(names, NULL);
}

struct td_error *td_value_names_new(const struct td_event_type *type, struct td_abi abi, const char *field,
				    struct td_arena *arena, const struct td_value_names **names)
{
	const struct td_wording_part *wording;
	struct td_value_names *made = TD_NEED(td_arena_alloc(arena, sizeof(*made)));
	TD_TRY(td_wording_parse(type, abi, arena, &wording));
	*names = td_value_names_find(wording, abi, td_type_field(type, field), made) ? made : NULL;
	return NULL;
}

/* The first of @given is the field itself. */
static struct td_evaluation prepare(const struct td_value_names *names, int64_t value, const int64_t *others,
				    struct td_given_field given[1 + TD_MAX_NAME_DEPENDENCIES])
{
	size_t count = others ? names->other_count : 0;
	given[0] = (struct td_given_field){ names->field, value };
	for (size_t i = 0; i < count; i++)
		given[1 + i] = (struct td_given_field){ names->others[i], others[i] };
	return (struct td_evaluation){ names->abi, .given = given, .given_count = 1 + count };
}

static bool put_name(const struct td_value_names *names, struct td_evaluation *evaluation, struct td_buf *out)
{
	size_t start = out->size;
	bool is_known = true;
	for (const struct td_wording_part *part = NULL, *previous = NULL;
	     is_known && (part = next_part(names, part)); previous = part) {
		size_t before = out->size;
		if (before > start && (part->text_size || previous->next != part))
			td_buf_putc(out, ' ');
		size_t after_blank = out->size;
		is_known = td_expression_text(part->value, evaluation, out);
		if (out->size == after_blank)
			td_buf_truncate(out, before);
	}
	if (!is_known || !evaluation->found_name)
		td_buf_truncate(out, start);
	return out->size > start;
}

bool td_value_name(const struct td_value_names *names, int64_t value, const struct td_record *record,
		   struct td_buf *out)
{
	struct td_given_field given[1 + TD_MAX_NAME_DEPENDENCIES];
	struct td_evaluation evaluation = prepare(names, value, NULL, given);
	evaluation.record = record;
	return put_name(names, &evaluation, out);
}

bool td_value_name_given(const struct td_value_names *names, int64_t value, const int64_t *others,
			 struct td_buf *out)
{
	struct td_given_field given[1 + TD_MAX_NAME_DEPENDENCIES];
	struct td_evaluation evaluation = prepare(names, value, others, given);
	return put_name(names, &evaluation, out);
}

struct listing {
	const struct td_value_names *names;
	struct td_given_field given[1 + TD_MAX_NAME_DEPENDENCIES];
	struct td_evaluation evaluation;
	td_value_name_visitor *visit;
	void *context;
};

/* Find the value of the field that selects @row. A table may be indexed by only some of its bits. */
static bool find_field_value(struct listing *listing, const struct td_expression *selector,
			     const struct td_value_name *row)
{
	const struct td_field *field = listing->names->field;
	unsigned unused = 64 - 8 * field->value_size;
	for (unsigned shift = 0;
	     shift < 64 - unused && (shift + 1) * selector->descendants < MOST_WORK_FOR_A_ROW; shift++) {
		uint64_t high = row->value << shift << unused;
		listing->given->value =
			field->is_signed ? (int64_t)high >> unused : (int64_t)(high >> unused);
		struct td_c_integer selected;
		if (td_expression_number(selector, &listing->evaluation, &selected) &&
		    (selected.bits == row->value ||
		     (selected.size == 4 && (int32_t)selected.bits == (int64_t)row->value)))
			return true;
	}
	return false;
}

static struct td_error *list_tables(struct listing *listing, const struct td_expression *expression)
{
	const struct td_expression *const *operands = expression->operands;
	const struct td_field *field = listing->names->field;
	if (expression->kind == TD_EXPRESSION_CAST)
		return list_tables(listing, operands[0]);
	if (expression->kind == TD_EXPRESSION_CHOICE) {
		struct td_c_integer condition;
		if (uses_of(operands[0], field, NULL).field)
			return list_tables(listing, operands[1]) ?: list_tables(listing, operands[2]);
		if (!td_expression_number(operands[0], &listing->evaluation, &condition))
			return NULL;
		return list_tables(listing, operands[condition.bits ? 1 : 2]);
	}
	bool is_flag = expression->kind == TD_EXPRESSION_FLAGS;
	for (const struct td_value_name *row = is_table_of(expression, field) ? expression->names : NULL; row;
	     row = row->next)
		if ((row->value || !is_flag) && find_field_value(listing, operands[0], row))
			TD_TRY(listing->visit(listing->context, listing->given->value, row->name, is_flag));
	return NULL;
}

struct td_error *td_value_names_each(const struct td_value_names *names, const int64_t *others,
				     td_value_name_visitor *visit, void *context)
{
	struct listing listing = { names, .visit = visit, .context = context };
	listing.evaluation = prepare(names, 0, others, listing.given);
	for (const struct td_wording_part *part = NULL; (part = next_part(names, part));)
		TD_TRY(list_tables(&listing, part->value));
	return NULL;
}

const char *td_address_letters(const struct td_wording_part *wording, const struct td_field *field)
{
	for (const struct td_wording_part *part = wording; part; part = part->next) {
		if (part->how.letter != 'p' || !td_pointed_length(part->letters) || *part->letters == 'h')
			continue;
		const struct td_expression *bare = part->value;
		while (bare->kind == TD_EXPRESSION_CAST ||
		       (bare->kind == TD_EXPRESSION_UNARY && *bare->text == '&'))
			bare = bare->operands[0];
		if (bare->kind == TD_EXPRESSION_FIELD && bare->field == field)
			return part->letters;
	}
	return NULL;
}
// NOLINTEND(misc-no-recursion)

/* Trying a condition on an event. */
#include "base/condition.h"

static struct td_operand evaluate(const struct td_subject *subject, const struct td_term *term);

static struct td_operand truth(bool is_true)
{
	return (struct td_operand){ .exists = true, .bits = is_true };
}

bool td_term_holds(const struct td_subject *subject, const struct td_term *term)
{
	struct td_operand number = evaluate(subject, term);
	return number.exists && number.bits;
}

static bool text_holds(const struct td_subject *subject, const struct td_term *term)
{
	struct td_buf *text = subject->scratch;
	td_buf_truncate(text, 0);
	if (!subject->text(subject->event, term->left->slot, text))
		return false;
	bool is_alike = term->pattern ? regexec(term->pattern, td_buf_text(text), 0, NULL, 0) == 0
				      : strcmp(td_buf_text(text), term->right->text) == 0;
	return is_alike == (term->kind == TD_TERM_EQUAL || term->kind == TD_TERM_MATCH);
}

static uint64_t divide(enum td_term_kind kind, uint64_t a, uint64_t b, bool is_unsigned)
{
	if (is_unsigned)
		return kind == TD_TERM_DIVIDE ? a / b : a % b;
	if ((int64_t)b == -1) // the smallest number would overflow
		return kind == TD_TERM_DIVIDE ? -a : 0;
	return kind == TD_TERM_DIVIDE ? (int64_t)a / (int64_t)b : (int64_t)a % (int64_t)b;
}

static uint64_t apply(enum td_term_kind kind, uint64_t a, uint64_t b, bool is_unsigned)
{
	int order = is_unsigned ? td_compare(a, b) : td_compare((int64_t)a, (int64_t)b);
	switch (kind) {
	case TD_TERM_EQUAL:
		return order == 0;
	case TD_TERM_UNEQUAL:
		return order != 0;
	case TD_TERM_AT_MOST:
		return order <= 0;
	case TD_TERM_AT_LEAST:
		return order >= 0;
	case TD_TERM_BELOW:
		return order < 0;
	case TD_TERM_ABOVE:
		return order > 0;
	case TD_TERM_SHIFT_LEFT:
		return b < 64 ? a << b : 0;
	case TD_TERM_SHIFT_RIGHT:
		return b < 64 ? a >> b : 0;
	case TD_TERM_ADD:
		return a + b;
	case TD_TERM_SUBTRACT:
		return a - b;
	case TD_TERM_MULTIPLY:
		return a * b;
	case TD_TERM_BIT_AND:
		return a & b;
	case TD_TERM_BIT_OR:
		return a | b;
	case TD_TERM_BIT_XOR:
		return a ^ b;
	default:
		return divide(kind, a, b, is_unsigned);
	}
}

static struct td_operand evaluate_pair(const struct td_subject *subject, const struct td_term *term)
{
	if (term->right->kind == TD_TERM_STRING)
		return truth(text_holds(subject, term));
	struct td_operand a = evaluate(subject, term->left), b = evaluate(subject, term->right);
	bool divides = term->kind == TD_TERM_DIVIDE || term->kind == TD_TERM_REMAINDER;
	if (!a.exists || !b.exists || (divides && !b.bits))
		return (struct td_operand){ 0 };
	bool is_unsigned = a.is_unsigned || b.is_unsigned;
	return (struct td_operand){ true, is_unsigned, apply(term->kind, a.bits, b.bits, is_unsigned) };
}

static struct td_operand evaluate(const struct td_subject *subject, const struct td_term *term)
{
	switch (term->kind) {
	case TD_TERM_NUMBER:
		return (struct td_operand){ .exists = true, .bits = term->number };
	case TD_TERM_FIELD:
		return subject->number(subject->event, term->slot);
	case TD_TERM_NOT:
		return truth(!td_term_holds(subject, term->left));
	case TD_TERM_BOTH:
		return truth(td_term_holds(subject, term->left) && td_term_holds(subject, term->right));
	case TD_TERM_EITHER:
		return truth(td_term_holds(subject, term->left) || td_term_holds(subject, term->right));
	default:
		return evaluate_pair(subject, term);
	}
}

#include "read/filter/condition.h"
#include "read/message.h"

#include <inttypes.h>

const struct td_field td_comm_field = { .name = "COMM", .class = TD_CLASS_STRING };
const struct td_field td_cpu_field = { .name = "CPU", .class = TD_CLASS_NUMBER };

struct number {
	bool exists; // not so for a field that the record lacks, or after dividing by zero
	bool is_unsigned; // and 64 bits wide
	uint64_t bits;
};

static struct number evaluate(const struct td_trial *trial, const struct td_term *term);

static struct number truth(bool is_true)
{
	return (struct number){ .exists = true, .bits = is_true };
}

bool td_term_holds(const struct td_trial *trial, const struct td_term *term)
{
	struct number number = evaluate(trial, term);
	return number.exists && number.bits;
}

static struct number field_number(const struct td_field *field, const struct td_record *record)
{
	if (field == &td_cpu_field)
		return (struct number){ .exists = true, .bits = record->cpu };
	if (!td_field_bytes(field, record).data || !td_field_has_number(field, record))
		return (struct number){ 0 };
	return (struct number){ true, !field->is_signed && field->value_size == 8,
				td_field_number(field, record, 0) };
}

static bool text_holds(const struct td_trial *trial, const struct td_term *term)
{
	const struct td_field *field = trial->fields[term->left->slot];
	struct td_buf *text = trial->scratch;
	td_buf_truncate(text, 0);
	if (field == &td_comm_field) {
		td_buf_puts(text, td_trace_saved_name(trial->trace, trial->record->pid));
	} else if (field && field->class == TD_CLASS_NUMBER) {
		struct number addr = field_number(field, trial->record);
		if (!addr.exists)
			return false;
		if (!td_trace_function(trial->trace, addr.bits, text))
			td_buf_printf(text, "0x%" PRIx64, addr.bits);
	} else {
		struct td_bytes string = td_field_string(field, trial->record);
		if (!string.data)
			return false;
		td_buf_add(text, string.data, string.size);
	}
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

static struct number evaluate_pair(const struct td_trial *trial, const struct td_term *term)
{
	if (term->right->kind == TD_TERM_STRING)
		return truth(text_holds(trial, term));
	struct number a = evaluate(trial, term->left), b = evaluate(trial, term->right);
	bool divides = term->kind == TD_TERM_DIVIDE || term->kind == TD_TERM_REMAINDER;
	if (!a.exists || !b.exists || (divides && !b.bits))
		return (struct number){ 0 };
	bool is_unsigned = a.is_unsigned || b.is_unsigned;
	return (struct number){ true, is_unsigned, apply(term->kind, a.bits, b.bits, is_unsigned) };
}

static struct number evaluate(const struct td_trial *trial, const struct td_term *term)
{
	switch (term->kind) {
	case TD_TERM_NUMBER:
		return (struct number){ .exists = true, .bits = term->number };
	case TD_TERM_FIELD:
		return field_number(trial->fields[term->slot], trial->record);
	case TD_TERM_NOT:
		return truth(!td_term_holds(trial, term->left));
	case TD_TERM_BOTH:
		return truth(td_term_holds(trial, term->left) && td_term_holds(trial, term->right));
	case TD_TERM_EITHER:
		return truth(td_term_holds(trial, term->left) || td_term_holds(trial, term->right));
	default:
		return evaluate_pair(trial, term);
	}
}

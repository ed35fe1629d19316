// NOLINTBEGIN(misc-no-recursion): the parser bounds a tree's depth
#include "format/evaluate.h"

#include "base/scope.h"

#include <ctype.h>

static struct td_c_integer converted(uint64_t bits, unsigned size, bool is_signed)
{
	unsigned unused = 64 - 8 * size;
	bits <<= unused;
	return (struct td_c_integer){ is_signed ? (uint64_t)((int64_t)bits >> unused) : bits >> unused, size,
				      is_signed };
}

static struct td_c_integer promoted(struct td_c_integer number)
{
	return number.size < 4 ? converted(number.bits, 4, true) : number;
}

static struct td_c_integer truth(bool is_true)
{
	return converted(is_true, 4, true);
}

/* A system call's argument is recorded as a whole register, whatever its declared type. */
static struct td_c_integer element_of(const struct td_field *field, uint64_t bits)
{
	return converted(bits, field->element_size,
			 field->is_signed && field->value_size == field->element_size);
}

static bool field_number(const struct td_field *field, const struct td_evaluation *evaluation,
			 struct td_c_integer *number)
{
	if (field->class != TD_CLASS_NUMBER)
		return false;
	for (size_t i = 0; i < evaluation->given_count; i++) {
		if (evaluation->given[i].field == field) {
			*number = element_of(field, evaluation->given[i].value);
			return true;
		}
	}
	const struct td_record *record = evaluation->record;
	if (!record || !td_field_has_number(field, record))
		return false;
	*number = element_of(field,
			     td_load(record->data + field->offset, field->element_size, field->big_endian));
	return true;
}

/* A pointer into a record: the rest of the field that it points into. */
struct place {
	const struct td_field *field;
	struct td_bytes bytes;
};

static bool find_place(const struct td_expression *expression, struct td_evaluation *evaluation,
		       struct place *place);

static bool find_element(const struct td_expression *array, const struct td_expression *index,
			 struct td_evaluation *evaluation, struct place *place)
{
	struct td_c_integer steps = { 0 };
	if (!find_place(array, evaluation, place) ||
	    (index && !td_expression_number(index, evaluation, &steps)) ||
	    steps.bits >= place->bytes.size / place->field->element_size)
		return false;
	place->bytes.data += steps.bits * place->field->element_size;
	place->bytes.size -= steps.bits * place->field->element_size;
	return true;
}

static const struct td_expression *choose(const struct td_expression *choice,
					  struct td_evaluation *evaluation)
{
	struct td_c_integer condition;
	if (!td_expression_number(choice->operands[0], evaluation, &condition))
		return NULL;
	return choice->operands[condition.bits ? 1 : 2];
}

static bool find_place(const struct td_expression *expression, struct td_evaluation *evaluation,
		       struct place *place)
{
	const struct td_expression *const *operands = expression->operands;
	switch (expression->kind) {
	case TD_EXPRESSION_FIELD:
		if (!evaluation->record)
			return false;
		*place = (struct place){ expression->field,
					 td_field_bytes(expression->field, evaluation->record) };
		return place->bytes.data;
	case TD_EXPRESSION_CAST:
		return find_place(operands[0], evaluation, place);
	case TD_EXPRESSION_UNARY:
		if (*expression->text == '&' && operands[0]->kind == TD_EXPRESSION_INDEX)
			return find_element(operands[0]->operands[0], operands[0]->operands[1], evaluation,
					    place);
		return *expression->text == '&' && find_place(operands[0], evaluation, place);
	case TD_EXPRESSION_BINARY:
		return *expression->text == '+' && find_element(operands[0], operands[1], evaluation, place);
	case TD_EXPRESSION_CHOICE:
		return (expression = choose(expression, evaluation)) &&
		       find_place(expression, evaluation, place);
	default:
		return false;
	}
}

bool td_expression_bytes(const struct td_expression *expression, struct td_evaluation *evaluation,
			 struct td_bytes *bytes)
{
	struct place place = { 0 };
	bool found = find_place(expression, evaluation, &place);
	*bytes = place.bytes;
	return found;
}

static bool element_number(const struct td_expression *array, const struct td_expression *index,
			   struct td_evaluation *evaluation, struct td_c_integer *number)
{
	struct place place;
	if (!find_element(array, index, evaluation, &place) || place.field->class == TD_CLASS_NUMBER)
		return false;
	*number = element_of(place.field,
			     td_load(place.bytes.data, place.field->element_size, place.field->big_endian));
	return true;
}

static bool unary_number(const struct td_expression *expression, struct td_evaluation *evaluation,
			 struct td_c_integer *number)
{
	char sign = *expression->text;
	if (sign == '*')
		return element_number(expression->operands[0], NULL, evaluation, number);
	if (sign == '&' || !td_expression_number(expression->operands[0], evaluation, number))
		return false;
	struct td_c_integer a = promoted(*number);
	*number = sign == '!' ? truth(!a.bits)
			      : converted(sign == '-'	? -a.bits
					  : sign == '~' ? ~a.bits
							: a.bits,
					  a.size, a.is_signed);
	return true;
}

static bool divide(char sign, struct td_c_integer *a, struct td_c_integer b)
{
	if (!b.bits)
		return false;
	int64_t dividend = (int64_t)a->bits, divisor = (int64_t)b.bits;
	if (!a->is_signed)
		a->bits = sign == '/' ? a->bits / b.bits : a->bits % b.bits;
	else if (divisor == -1) // the smallest number would overflow
		a->bits = sign == '/' ? -a->bits : 0;
	else
		a->bits = sign == '/' ? dividend / divisor : dividend % divisor;
	return true;
}

/* No bit is shifted out: kernels build 64-bit flags by shifting an enum whose type the format has lost. */
static bool shift(char direction, struct td_c_integer *a, uint64_t count)
{
	if (count >= 64)
		return false;
	if (direction == '>')
		a->bits = a->is_signed ? (uint64_t)((int64_t)a->bits >> count) : a->bits >> count;
	else
		*a = converted(a->bits << count, count >= 8U * a->size ? 8 : a->size, a->is_signed);
	return true;
}

static bool combine(const char *sign, struct td_c_integer *a, struct td_c_integer b)
{
	*a = promoted(*a);
	b = promoted(b);
	if (sign[0] == sign[1] && strchr("<>", *sign))
		return shift(*sign, a, b.bits);
	unsigned size = td_max(a->size, b.size);
	bool is_signed = (a->is_signed || a->size < size) && (b.is_signed || b.size < size);
	*a = converted(a->bits, size, is_signed);
	b = converted(b.bits, size, is_signed);
	int order = is_signed ? td_compare((int64_t)a->bits, (int64_t)b.bits) : td_compare(a->bits, b.bits);
	switch (*sign) {
	case '=':
	case '!':
		*a = truth((order == 0) == (*sign == '='));
		return true;
	case '<':
	case '>':
		*a = truth(order ? (order < 0) == (*sign == '<') : sign[1] == '=');
		return true;
	case '/':
	case '%':
		if (!divide(*sign, a, b))
			return false;
		break;
	default:
		a->bits = *sign == '+'	 ? a->bits + b.bits
			  : *sign == '-' ? a->bits - b.bits
			  : *sign == '*' ? a->bits * b.bits
			  : *sign == '&' ? a->bits & b.bits
			  : *sign == '|' ? a->bits | b.bits
					 : a->bits ^ b.bits;
	}
	*a = converted(a->bits, size, is_signed);
	return true;
}

/* A trace has no variable's value. But the linker's mark _stext stands for its own address. */
static bool variable_number(const char *name, struct td_evaluation *evaluation, struct td_c_integer *number)
{
	const struct td_kernel_memory *memory = evaluation->memory;
	uint64_t addr;
	if (memory && !strcmp(name, "_stext") && memory->address_of(memory->context, name, &addr)) {
		*number = converted(addr, evaluation->abi.long_size, false);
		return true;
	}
	evaluation->met_variable |= !isupper((unsigned char)*name); // the others are enums
	return false;
}

static bool binary_number(const struct td_expression *expression, struct td_evaluation *evaluation,
			  struct td_c_integer *number)
{
	const char *sign = expression->text;
	if (!td_expression_number(expression->operands[0], evaluation, number))
		return false;
	if (*sign == '?')
		return number->bits || td_expression_number(expression->operands[1], evaluation, number);
	if (sign[0] == sign[1] && strchr("&|", *sign)) {
		bool is_settled = (number->bits != 0) == (*sign == '|');
		bool is_known =
			is_settled || td_expression_number(expression->operands[1], evaluation, number);
		*number = truth(number->bits);
		return is_known;
	}
	struct td_c_integer right;
	return td_expression_number(expression->operands[1], evaluation, &right) &&
	       combine(sign, number, right);
}

bool td_expression_number(const struct td_expression *expression, struct td_evaluation *evaluation,
			  struct td_c_integer *number)
{
	const struct td_expression *const *operands = expression->operands;
	struct td_c_integer type = expression->number;
	struct td_bytes bytes;
	switch (expression->kind) {
	case TD_EXPRESSION_NUMBER:
		*number = expression->number;
		return true;
	case TD_EXPRESSION_FIELD:
		return field_number(expression->field, evaluation, number);
	case TD_EXPRESSION_CAST:
	case TD_EXPRESSION_SWAP:
		if (!td_expression_number(operands[0], evaluation, number))
			return false;
		if (expression->kind == TD_EXPRESSION_SWAP)
			number->bits = __builtin_bswap64(number->bits) >> (64 - 8 * type.size);
		*number = type.size ? converted(number->bits, type.size, type.is_signed) : *number;
		return true;
	case TD_EXPRESSION_UNARY:
		return unary_number(expression, evaluation, number);
	case TD_EXPRESSION_BINARY:
		return binary_number(expression, evaluation, number);
	case TD_EXPRESSION_CHOICE:
		return (expression = choose(expression, evaluation)) &&
		       td_expression_number(expression, evaluation, number);
	case TD_EXPRESSION_INDEX:
		return element_number(operands[0], operands[1], evaluation, number);
	case TD_EXPRESSION_LENGTH:
		if (!td_expression_bytes(operands[0], evaluation, &bytes))
			return false;
		*number = converted(bytes.size, 4, false);
		return true;
	case TD_EXPRESSION_VARIABLE:
		return variable_number(expression->text, evaluation, number);
	default:
		return false;
	}
}
// NOLINTEND(misc-no-recursion)

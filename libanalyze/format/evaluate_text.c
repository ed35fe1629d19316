/* What %s prints for an expression: strings, and the kernel's __print_*() helpers. */
#include "base/scope.h"
#include "format/evaluate.h"

#include <inttypes.h>

static void put_name(const char *name, struct td_evaluation *evaluation, struct td_buf *out)
{
	evaluation->found_name |= *name != '\0';
	td_buf_puts(out, name);
}

/* A table's -1 also names an unsigned field that has all of its bits set. */
static void put_symbolic(const struct td_value_name *names, struct td_c_integer number,
			 struct td_evaluation *evaluation, struct td_buf *out)
{
	uint64_t mask = UINT64_MAX >> (64 - 8 * td_max(number.size, 4));
	while (names && (names->value & mask) != (number.bits & mask))
		names = names->next;
	if (names)
		put_name(names->name, evaluation, out);
	else
		td_buf_printf(out, "0x%" PRIx64, number.bits & mask);
}

static void put_flags(const struct td_expression *call, struct td_c_integer number,
		      struct td_evaluation *evaluation, struct td_buf *out)
{
	uint64_t mask = UINT64_MAX >> (64 - 8 * number.size), rest = number.bits & mask;
	uint64_t width = UINT64_MAX >> (64 - 8 * td_max(number.size, 4));
	const char *separator = "";
	for (const struct td_value_name *flag = call->names; flag && rest; flag = flag->next) {
		uint64_t bits = (int64_t)flag->value < 0 ? flag->value & width : flag->value;
		if (!bits || (rest & bits) != bits)
			continue;
		td_buf_puts(out, separator);
		put_name(flag->name, evaluation, out);
		separator = call->text;
		rest &= ~bits;
	}
	if (rest)
		td_buf_printf(out, "%s0x%" PRIx64, separator, rest);
}

/* A mask is an array of the kernel's longs. */
static bool has_bit(struct td_bytes mask, size_t bit, struct td_abi abi)
{
	size_t byte = abi.big_endian ? bit / 8 ^ (abi.long_size - 1) : bit / 8;
	return byte < mask.size && mask.data[byte] >> bit % 8 & 1;
}

static void put_bitmask(struct td_bytes mask, struct td_abi abi, struct td_buf *out)
{
	for (size_t byte = mask.size; byte--;) {
		unsigned bits = 0;
		for (unsigned bit = 0; bit < 8; bit++)
			bits |= has_bit(mask, 8 * byte + bit, abi) << bit;
		td_buf_printf(out, "%02x%s", bits, byte && byte % 4 == 0 ? "," : "");
	}
}

static void put_cpu_list(struct td_bytes mask, struct td_abi abi, struct td_buf *out)
{
	const char *separator = "";
	for (size_t cpu = 0; cpu < 8 * mask.size; cpu++) {
		if (!has_bit(mask, cpu, abi))
			continue;
		size_t first = cpu;
		while (has_bit(mask, cpu + 1, abi))
			cpu++;
		td_buf_printf(out, "%s%zu", separator, first);
		if (cpu > first)
			td_buf_printf(out, "-%zu", cpu);
		separator = ",";
	}
}

static bool put_hex(const struct td_expression *call, struct td_bytes bytes, struct td_evaluation *evaluation,
		    struct td_buf *out)
{
	struct td_c_integer count;
	if (!td_expression_number(call->operands[1], evaluation, &count) || count.bits > bytes.size)
		return false;
	for (size_t i = 0; i < count.bits; i++)
		td_buf_printf(out, "%s%02x", i ? call->text : "", bytes.data[i]);
	return true;
}

/* __print_dynamic_array() has no count. */
static bool put_array(const struct td_expression *call, struct td_bytes bytes,
		      struct td_evaluation *evaluation, struct td_buf *out)
{
	struct td_c_integer count, width;
	if (!td_expression_number(call->operands[2] ?: call->operands[1], evaluation, &width) ||
	    (width.bits != 1 && width.bits != 2 && width.bits != 4 && width.bits != 8))
		return false;
	count.bits = bytes.size / width.bits;
	if (call->operands[2] && (!td_expression_number(call->operands[1], evaluation, &count) ||
				  count.bits > bytes.size / width.bits))
		return false;
	for (size_t i = 0; i < count.bits; i++)
		td_buf_printf(out, "%s%" PRIu64, i ? " " : "",
			      td_load(bytes.data + i * width.bits, width.bits, evaluation->abi.big_endian));
	return true;
}

static bool put_bytes_by_helper(const struct td_expression *call, struct td_evaluation *evaluation,
				struct td_buf *out)
{
	struct td_bytes bytes;
	if (!td_expression_bytes(call->operands[0], evaluation, &bytes))
		return false;
	if (call->kind == TD_EXPRESSION_HEX)
		return put_hex(call, bytes, evaluation, out);
	if (call->kind == TD_EXPRESSION_ARRAY)
		return put_array(call, bytes, evaluation, out);
	(call->kind == TD_EXPRESSION_BITMASK ? put_bitmask : put_cpu_list)(bytes, evaluation->abi, out);
	return true;
}

/* A pointer's value is the address of a constant string, which the trace may have a copy of. */
static bool put_string(const struct td_expression *expression, struct td_evaluation *evaluation,
		       struct td_buf *out)
{
	struct td_c_integer addr;
	if (td_expression_number(expression, evaluation, &addr)) {
		const struct td_kernel_memory *memory = evaluation->memory;
		const char *string = memory ? memory->string_at(memory->context, addr.bits) : NULL;
		if (string)
			td_buf_puts(out, string);
		else
			td_buf_printf(out, "%" PRIx64, addr.bits);
		return true;
	}
	struct td_bytes bytes;
	if (!td_expression_bytes(expression, evaluation, &bytes))
		return false;
	td_buf_add(out, bytes.data, strnlen((const char *)bytes.data, bytes.size));
	return true;
}

// NOLINTNEXTLINE(misc-no-recursion): the parser bounds a tree's depth
bool td_expression_text(const struct td_expression *expression, struct td_evaluation *evaluation,
			struct td_buf *out)
{
	const struct td_expression *const *operands = expression->operands;
	struct td_c_integer number;
	switch (expression->kind) {
	case TD_EXPRESSION_STRING:
		put_name(expression->text, evaluation, out);
		return true;
	case TD_EXPRESSION_CAST:
		return td_expression_text(operands[0], evaluation, out);
	case TD_EXPRESSION_CHOICE:
		return td_expression_number(operands[0], evaluation, &number) &&
		       td_expression_text(operands[number.bits ? 1 : 2], evaluation, out);
	case TD_EXPRESSION_SYMBOLIC:
	case TD_EXPRESSION_FLAGS:
		if (!td_expression_number(operands[0], evaluation, &number))
			return false;
		if (expression->kind == TD_EXPRESSION_FLAGS)
			put_flags(expression, number, evaluation, out);
		else
			put_symbolic(expression->names, number, evaluation, out);
		return true;
	case TD_EXPRESSION_BITMASK:
	case TD_EXPRESSION_CPU_LIST:
	case TD_EXPRESSION_HEX:
	case TD_EXPRESSION_ARRAY:
		return put_bytes_by_helper(expression, evaluation, out);
	default:
		return put_string(expression, evaluation, out);
	}
}

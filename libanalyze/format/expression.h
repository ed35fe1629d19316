/*
 * An argument of a print format: a C expression over the fields of one event. The text comes from a file,
 * so the tree has a bounded depth, and working out its value visits each node at most once.
 */
#pragma once

#include "base/buf.h"
#include "format/fields.h"

/** An integer with its C type. The bits above its size repeat its sign. */
struct td_c_integer {
	uint64_t bits;
	uint8_t size;
	bool is_signed;
};

enum td_expression_kind {
	TD_EXPRESSION_UNKNOWN, // what only the kernel can run, such as a call of one of its functions
	TD_EXPRESSION_NUMBER,
	TD_EXPRESSION_STRING,
	TD_EXPRESSION_FIELD,
	TD_EXPRESSION_VARIABLE, // a name that the kernel did not replace by its value
	TD_EXPRESSION_CAST, // to the type of .number; a size of 0 changes nothing
	TD_EXPRESSION_UNARY,
	TD_EXPRESSION_BINARY,
	TD_EXPRESSION_CHOICE, // a ? b : c
	TD_EXPRESSION_INDEX, // a[b]
	TD_EXPRESSION_SWAP, // of the bytes of .number's size
	TD_EXPRESSION_LENGTH, // of a dynamic array, in bytes
	TD_EXPRESSION_BITMASK,
	TD_EXPRESSION_CPU_LIST,
	TD_EXPRESSION_HEX, // bytes, count; .text stands between them
	TD_EXPRESSION_ARRAY, // bytes, count, the size of each
	TD_EXPRESSION_SYMBOLIC,
	TD_EXPRESSION_FLAGS, // .text stands between them
};

/** One row of the table of a __print_symbolic() or __print_flags(). */
struct td_value_name {
	uint64_t value;
	const char *name;
	const struct td_value_name *next;
};

struct td_expression {
	enum td_expression_kind kind;
	unsigned depth, descendants;
	const struct td_expression *operands[3]; // NULL where it has fewer
	struct td_c_integer number;
	const char *text; // a string, a variable's name or an operator
	const struct td_field *field;
	const struct td_value_name *names;
};

/**
 * Parse the expression at *@at, and move to the comma or the NUL that ends it. One that we cannot read
 * is TD_EXPRESSION_UNKNOWN. NULL when out of memory.
 */
const struct td_expression *td_expression_parse(const char **at, const struct td_event_type *type,
						struct td_abi abi, struct td_arena *arena);

/*
 * The value of an expression for one event, by the rules of C. Each function gives false where the kernel
 * would need what no record holds, or would read outside the field or divide by zero.
 */
#pragma once

#include "format/expression.h"

/** What a trace knows of the kernel's memory. Each gives false, or NULL, if it does not know. */
struct td_kernel_memory {
	bool (*put_symbol)(void *context, uint64_t addr, bool with_offset, struct td_buf *out);
	bool (*address_of)(void *context, const char *name, uint64_t *addr);
	const char *(*string_at)(void *context, uint64_t addr);
	void *context;
};

struct td_given_field {
	const struct td_field *field;
	int64_t value;
};

struct td_evaluation {
	struct td_abi abi;
	const struct td_record *record; // or NULL
	const struct td_given_field *given; // these count in place of the record's
	size_t given_count;
	const struct td_kernel_memory *memory; // or NULL
	bool found_name; // becomes true once text has come from a table or a literal
	bool met_variable; // becomes true once a value was unknown for want of a kernel variable
};

bool td_expression_number(const struct td_expression *expression, struct td_evaluation *evaluation,
			  struct td_c_integer *number);
/** What a pointer into the record points at, up to the end of that field. */
bool td_expression_bytes(const struct td_expression *expression, struct td_evaluation *evaluation,
			 struct td_bytes *bytes);
/** Append what %s prints. */
bool td_expression_text(const struct td_expression *expression, struct td_evaluation *evaluation,
			struct td_buf *out);

/* A condition on an event's fields, in the syntax of trace-cmd report -F: "prev_pid == 0 && CPU != 2". */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/vec.h"

#include <regex.h>

enum td_term_kind {
	TD_TERM_NUMBER,
	TD_TERM_STRING,
	TD_TERM_FIELD,
	TD_TERM_NOT,
	TD_TERM_BOTH,
	TD_TERM_EITHER,

	TD_TERM_EQUAL,
	TD_TERM_UNEQUAL,
	TD_TERM_AT_MOST,
	TD_TERM_AT_LEAST,
	TD_TERM_BELOW,
	TD_TERM_ABOVE,
	TD_TERM_MATCH,
	TD_TERM_MISMATCH,

	TD_TERM_SHIFT_LEFT,
	TD_TERM_SHIFT_RIGHT,
	TD_TERM_ADD,
	TD_TERM_SUBTRACT,
	TD_TERM_MULTIPLY,
	TD_TERM_DIVIDE,
	TD_TERM_REMAINDER,
	TD_TERM_BIT_AND,
	TD_TERM_BIT_OR,
	TD_TERM_BIT_XOR,
};

struct td_term {
	enum td_term_kind kind;
	struct td_term *left, *right;
	uint64_t number;
	const char *text; // a string, or a field's name
	size_t slot; // of a field, in the condition's fields
	bool as_text; // a field that is compared with a string
	regex_t *pattern; // of a match
};

/** All zeros is empty, and has no root. */
struct td_condition {
	const struct td_term *root;
	TD_VEC(const struct td_term *) fields;
	TD_VEC(regex_t *) patterns;
	struct td_arena arena;
};

struct td_error *td_condition_parse(struct td_condition *condition, const char *text);
void td_condition_free(struct td_condition *condition);

struct td_operand {
	bool exists; // not so for a field that the event lacks, or after dividing by zero
	bool is_unsigned; // and 64 bits wide
	uint64_t bits;
};

/** An event to try a condition on. A field is known by its slot. */
struct td_subject {
	struct td_operand (*number)(const void *event, size_t slot);
	/** Append the field as text, or give false. An address is the name of its function. */
	bool (*text)(const void *event, size_t slot, struct td_buf *text);
	const void *event;
	struct td_buf *scratch;
};

/** A comparison with a field that the event lacks is false. */
bool td_term_holds(const struct td_subject *subject, const struct td_term *term);

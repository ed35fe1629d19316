/* The part of a filter after its colon, as a tree. */
#pragma once

#include "read/trace.h"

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

/** Stand-ins for what every record has, though no field holds it. */
extern const struct td_field td_comm_field, td_cpu_field;

/** A record to try a condition on. */
struct td_trial {
	const struct td_trace *trace;
	const struct td_record *record;
	const struct td_field *const *fields; // by slot; NULL where the record's type lacks one
	struct td_buf *scratch;
};

/** A comparison with a field that the record lacks is false. */
bool td_term_holds(const struct td_trial *trial, const struct td_term *term);

/*
 * An event's print format, parsed so that it can word any number of records. We run formats ourselves: one
 * from a file can crash libtraceevent or keep it busy for ever, and that library is not safe in threads.
 */
#pragma once

#include "format/conversion.h"
#include "format/evaluate.h"

/** Literal text, and the conversion that follows it. */
struct td_wording_part {
	const char *text;
	size_t text_size;
	struct td_conversion how; // its letter is 0 if only the text is there
	const char *letters; // those after a %p
	const struct td_expression *width, *precision, *value;
	const struct td_wording_part *next;
};

/**
 * Parse the print format of @type, whose fields are parsed. *@first is NULL if there is none that we can
 * read. All is kept in @arena.
 */
struct td_error *td_wording_parse(const struct td_event_type *type, struct td_abi abi, struct td_arena *arena,
				  const struct td_wording_part **first);

/** Append the text of one event. After false, @out may hold a part of it. */
bool td_wording_apply(const struct td_wording_part *first, struct td_evaluation *evaluation,
		      struct td_buf *out);

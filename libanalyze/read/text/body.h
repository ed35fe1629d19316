/* What follows a line's head: which event it is, and its fields. Values point into the text. */
#pragma once

#include "format/limits.h"
#include "read/text/known.h"

/* No line can name a field so. Its column has the name without the dot. */
#define TD_TEXT_FIELD ".text"
#define TD_FLAGS_FIELD ".common_flags"
#define TD_PREEMPT_COUNT_FIELD ".common_preempt_count"

enum {
	TD_LONGEST_NAME = 64, // of an event or a field
	TD_MOST_STRINGS = 3, // among a system call's arguments
};

struct td_recent_name {
	char name[48];
	size_t size;
	const struct td_known_event *known;
};

/** It starts as zeros, and is used for one event after another. */
struct td_body {
	struct td_chars name;
	const struct td_known_event *known; // NULL for any other event
	bool is_unexpected; // it has the name of a known event, but not its fields
	bool is_unnamed; // it has no name, nor the form of any event that has none
	bool has_decimal_pairs; // the caller sets it: every number after "name=" is decimal
	bool is_splitting;
	size_t count;
	struct td_printed values[TD_MAX_TEXT_FIELDS];
	char made_name[sizeof("sys_enter_") + TD_LONGEST_NAME]; // for a name that is not in the text as such
	char made_fields[TD_MOST_STRINGS][sizeof("___val") + TD_LONGEST_NAME];
	struct td_recent_name recent[256]; // by hash
};

/** Never fails: what cannot be split is the one TD_TEXT_FIELD. With @is_comment, that is a marker. */
void td_body_parse(struct td_body *body, struct td_chars text, bool is_comment);
/** Whether @line, which has no head, is more of the event that was parsed from the lines before. */
bool td_body_continues(const struct td_body *body, struct td_chars line);

/* arguments.c */
/** "fd: 3, buf: 7ffc856aa8e0". New kernels put a string after its address. */
bool td_body_parse_arguments(struct td_body *body, struct td_chars text);
/** Those of sys_enter, as trace-cmd report -R prints them. */
bool td_body_parse_raw_arguments(struct td_body *body, struct td_chars text);

/* blk.c */
bool td_body_parse_blk(struct td_body *body, struct td_chars text);

/* fields.c */
/** As td_known_event_named(@name, NULL), but quicker for a name that came before. */
const struct td_known_event *td_body_first_known(struct td_body *body, struct td_chars name);
/** Make @body the known event called @name, with no values. */
void td_body_start(struct td_body *body, const char *name);
/** False if @text is not in @style, if @name is taken, or if there is no room. */
bool td_body_add_as(struct td_body *body, struct td_chars name, struct td_chars text, enum td_style style);
/** The same, in the style that the known event has for @name. */
bool td_body_add(struct td_body *body, struct td_chars name, struct td_chars text);
void td_body_add_number(struct td_body *body, const char *name, int64_t number);
/** NULL if there is none. */
struct td_printed *td_body_find(const struct td_body *body, struct td_chars name);
static inline struct td_printed *td_body_value(const struct td_body *body, const char *name)
{
	return td_body_find(body, td_chars_of(name));
}
/** Add the values of "name=value name=value". What comes before the first is TD_TEXT_FIELD. */
bool td_body_split(struct td_body *body, struct td_chars text);
/** Add the values of @text by a pattern (see known.h). On failure, some may have been added. */
bool td_body_match(struct td_body *body, const char *pattern, struct td_chars text);

/* The kinds of span. Every tool takes its list of them from span_kind_rows.h. */
#pragma once

#include "base/value.h"

enum td_span_kind {
#define TD_SPAN_KIND(kind, ...) TD_SPAN_##kind,
#include "model/span_kind_rows.h"
#undef TD_SPAN_KIND
	TD_SPAN_KIND_COUNT,
};

/** Whose time a span is. */
enum td_span_owner {
	TD_OF_THREAD, // it follows its thread from CPU to CPU
	TD_OF_CPU, // it stays on one CPU, so only that CPU's losses can touch it
	TD_OF_DEVICE, // a thread starts it, and it goes on beside that thread's other work
};

struct td_span_class {
	struct td_value name; // the value of span.kind; name.text ends in NUL
	const char *noun; // one of them, in a sentence
	const char *summary; // what their durations measure
	enum td_span_owner owner;
	const char *needs[2]; // each is a list of event globs, of which a trace must have one
	const char *record; // the options of trace-cmd record that give those events
	const char *section; // the key of the report's section that shows them; NULL for "other"
};

extern const struct td_span_class td_span_kinds[TD_SPAN_KIND_COUNT];

static inline const char *td_span_kind_name(enum td_span_kind kind)
{
	return td_span_kinds[kind].name.text;
}

/** TD_SPAN_KIND_COUNT if no kind has this name. */
enum td_span_kind td_span_kind_named(const char *name);

/*
 * A search for the spans at some time looks back only this far in the table span. Those that last as long or
 * longer, or that never ended, are listed in td_long_span too, by scale.
 */
#define TD_LONG_SPAN (INT64_C(1) << 20)

/** A span of scale N is shorter than TD_LONG_SPAN times 8 to the power of N. The least scale is 1. */
static inline int td_long_span_scale(int64_t length)
{
	int scale = 1;
	for (length /= TD_LONG_SPAN; length >= 8; length /= 8)
		scale++;
	return scale;
}

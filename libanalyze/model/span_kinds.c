#include "model/span_kinds.h"

const struct td_span_class td_span_kinds[TD_SPAN_KIND_COUNT] = {
#define TD_SPAN_KIND(kind, tracker, word, ...) \
	{ { .type = TD_TEXT, .size = sizeof(word) - 1, .text = (word) }, __VA_ARGS__ },
#include "model/span_kind_rows.h"
#undef TD_SPAN_KIND
};

enum td_span_kind td_span_kind_named(const char *name)
{
	enum td_span_kind kind = 0;
	while (kind < TD_SPAN_KIND_COUNT && strcmp(td_span_kind_name(kind), name) != 0)
		kind++;
	return kind;
}

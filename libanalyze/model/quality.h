/* How far a derived row can be trusted: the column quality. */
#pragma once

#include "base/value.h"

/** In rising order of doubt, so td_max() combines two. */
enum td_quality {
	TD_EXACT,
	TD_INFERRED, // a missing event was assumed
	TD_CUT, // a loss overlaps it
};

static inline struct td_value td_quality_value(enum td_quality quality)
{
	if (quality == TD_EXACT)
		return td_text("exact");
	return quality == TD_INFERRED ? td_text("inferred") : td_text("cut");
}

static inline enum td_quality td_quality_of(const char *text)
{
	if (text[0] == 'c')
		return TD_CUT;
	return text[0] == 'i' ? TD_INFERRED : TD_EXACT;
}

/*
 * Items that go through stages on several threads. Each stage takes the items one at a time and in order,
 * so the result is that of one thread; a thread works on whichever stage is free.
 */
#pragma once

#include "base/error.h"

enum {
	TD_MAX_STAGES = 16,
	TD_MAX_SLOTS = 16,
};

struct td_stages {
	unsigned count;
	unsigned slots; // items under way at once, so item % slots can name an item's memory
	uint64_t items; // how many there are; with UINT64_MAX, a stage tells by setting *is_last
	bool first_overlaps; // the first stage may work on several items at once
	struct td_error *(*run)(void *context, unsigned stage, uint64_t item, bool *is_last);
	void *context;
};

/** Stops at the first error. */
struct td_error *td_stages_run(const struct td_stages *stages, unsigned threads);

/* A file in the form of CSIT's telemetry: a scheduler, and programs of perf events or BPF. */
#pragma once

#include "counter/bundle/bundle.h"

/** All zeros is empty. */
struct td_programs {
	TD_VEC(struct td_bundle) all;
	int64_t duration; // of each
	struct td_arena arena;
};

/** BPF objects are found from the folder of @path. */
struct td_error *td_programs_parse(struct td_programs *programs, const char *path, const char *text,
				   size_t size, const struct td_observer *observer);
void td_programs_free(struct td_programs *programs);
#define td_drop_programs td_programs_free

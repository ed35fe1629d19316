/*
 * Slices of one kind. Those of a track must nest, and ours need not, so a thread or a CPU has as many tracks
 * as that takes. Perfetto draws tracks of one name together.
 */
#pragma once

#include "export/perfetto.h"

/** Set the first members. */
struct td_slice_writer {
	struct td_perfetto *perfetto;
	const char *kind; // the slices' category, and the name of a thread's tracks
	const char *group_name, *cpu_prefix; // of the other tracks; NULL to make them from the kind
	bool flat; // a slice within another is not a part of it
	uint64_t group; // the parent of the tracks that are no thread's; 0 until one is needed
	struct td_map of_thread, of_cpu;
	struct td_arena arena;
};

struct td_perfetto_slice {
	int64_t ts, end;
	int64_t utid,
		cpu; // it belongs to the thread; if that is TD_UNKNOWN, to the CPU, or else to the trace
	const char *name, *remark; // a remark, such as "cut", follows the name in brackets; or NULL
	int64_t value, self_dur; // or TD_UNKNOWN
};

/** One owner's slices must come by their start, and outer first. */
struct td_error *td_slice_write(struct td_slice_writer *writer, const struct td_perfetto_slice *slice);
void td_drop_slice_writer(struct td_slice_writer *writer);

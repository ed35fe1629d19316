/* A user stack from the registers and the memory that perf record --call-graph dwarf saves with a sample. */
#pragma once

#include "base/stats.h"
#include "format/event.h"
#include "symbol/maps.h"

struct td_unwinder;

/** A mapping of the sampled process. Its raw text lasts as long as the unwinder. */
struct td_code {
	uint64_t start, end, file_offset;
	const char *path, *build_id;
};

struct td_user_state {
	bool is_narrow; // a 32-bit process
	bool big_endian;
	uint64_t register_mask; // by perf's numbers
	struct td_bytes registers; // 8 bytes for each bit of the mask
	struct td_bytes stack; // from the stack pointer up
	bool (*find_code)(const void *context, uint64_t addr, struct td_code *code);
	const void *context;
};

/** The arguments must outlast it, and pointers may be NULL. @trace_fd tells the recording's age. */
struct td_error *td_unwinder_new(const char *architecture, const char *sysroot, int trace_fd,
				 const struct td_observer *observer, struct td_stats *stats,
				 struct td_unwinder **unwinder);
void td_unwinder_free(struct td_unwinder *unwinder);

/** Append the frames, innermost first, as far as the files tell. A file that will not do gets one warning. */
struct td_error *td_unwind(struct td_unwinder *unwinder, const struct td_user_state *state,
			   td_addresses *frames);

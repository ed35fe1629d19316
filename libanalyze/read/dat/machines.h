/* What a trace.dat file's options say of other machines and of an earlier boot. */
#pragma once

#include "read/trace.h"

/** A virtual CPU of a guest that was recorded together with this host. */
struct td_guest_cpu {
	const char *name; // the guest's; raw
	uint64_t trace_id;
	uint32_t vcpu;
	int32_t pid;
};

typedef TD_VEC(struct td_guest_cpu) td_guest_cpus;

/** Append those of every guest. */
struct td_error *td_recorded_guests(const struct td_trace_info *info, td_guest_cpus *cpus);
/** The id that trace-cmd gave this trace, and in a guest the id of its host's trace; 0 if there is none. */
uint64_t td_recorded_trace_id(const struct td_trace_info *info);
uint64_t td_recorded_peer_id(const struct td_trace_info *info);

/** The text of last_boot_info if @buffer, a persistent one, holds the events of an earlier boot; or NULL. */
const char *td_earlier_boot(const struct td_trace_info *info, size_t buffer);
/** Where the symbol _text was in that boot; 0 if this is unknown, or @buffer is of this boot. */
uint64_t td_earlier_text_address(const struct td_trace_info *info, size_t buffer);

/* From a function's registers to its caller's, by the rules that libdw read from call frame information. */
#pragma once

#include "format/event.h"

#include <elfutils/libdw.h>

enum {
	TD_FRAME_REGISTERS = 32,
};

struct td_frame_state {
	uint64_t pc;
	uint64_t registers[TD_FRAME_REGISTERS]; // by DWARF's numbers
	uint64_t known; // a bit for each
	struct td_bytes memory; // all that there is of the stack
	uint64_t memory_at;
	unsigned word_size;
	bool big_endian;
};

/**
 * Make @frame its caller's, with the first @count registers. False if it has no caller, or that is beyond the
 * memory. *@was_signal tells that the new pc is an interrupted instruction, and no return address.
 */
bool td_frame_step_out(struct td_frame_state *frame, Dwarf_Frame *rules, unsigned count,
		       unsigned stack_pointer, bool *was_signal);

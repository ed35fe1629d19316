/* trace_printk() records a format's address and its packed arguments; this makes the message. */
#pragma once

#include "base/buf.h"
#include "format/fields.h"

struct td_function_namer {
	/** Append the function that holds @addr, or give false. */
	bool (*name)(void *context, uint64_t addr, bool with_offset, struct td_buf *out);
	void *context;
};

/** Append @format with the @arguments that the kernel's vbin_printf() packed. A missing one shows as "?". */
void td_bprint_format(struct td_buf *out, const char *format, struct td_bytes arguments, struct td_abi abi,
		      struct td_function_namer namer);

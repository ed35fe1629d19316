/* trace_printk() records a format's address and its packed arguments; this makes the message. */
#pragma once

#include "base/buf.h"
#include "format/fields.h"

/** Append @format with the @arguments that the kernel's vbin_printf() packed. A missing one shows as "?". */
void td_bprint_format(struct td_buf *out, const char *format, struct td_bytes arguments, struct td_abi abi);

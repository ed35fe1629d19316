/* Chrome's JSON traces, as systrace and traceconv write them, hold the kernel's text in one string. */
#pragma once

#include "base/error.h"
#include "read/text/chars.h"

/** @start is the start of a file's text. */
bool td_is_chrome_trace(struct td_chars start);
/** Set *@copy to a scratch file with that string, for the caller to close even on failure. */
struct td_error *td_chrome_trace_copy(int fd, int *copy, bool *is_cut);

/* Which fields of events hold the addresses of code. The kernel declares them as plain numbers. */
#pragma once

/** What an event's field holds, by its name. */
enum td_field_use {
	TD_USE_UNKNOWN,
	TD_USE_INSTRUCTION,
	TD_USE_RETURN,
	TD_USE_RETURN_OFFSET, // from _stext
};

enum td_field_use td_field_use_of(const char *name);

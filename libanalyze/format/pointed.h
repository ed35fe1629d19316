/* The kernel's %p conversions that print what the pointer points at: IP and MAC addresses, UUIDs and hex. */
#pragma once

#include "base/buf.h"
#include "format/event.h"

/** The length of the letters at @letters, which follow "%p", if they make such a conversion; or else 0. */
size_t td_pointed_length(const char *letters);

/** Append @bytes as "%p" and @letters print them; false if they are too few. @width is that of %ph. */
bool td_put_pointed(struct td_buf *out, const char *letters, int width, struct td_bytes bytes,
		    bool big_endian);

/* Flame graphs: SVG that carries its own style and script, for zooming, searching and tooltips. */
#pragma once

#include "base/buf.h"

#include <td/table.h>

struct td_flame_options {
	const char *title; // or NULL
	size_t max_frames; // the narrowest are left out beyond this; 0 for a number that suits a file
	bool embedded; // an element for an HTML page, rather than a file
};

/**
 * Append the graph of @stacks, a table of two columns: frames joined by ';', outermost first, and a count or
 * a duration. Rows may repeat, in any order. "\x3b" in a frame is shown as ';'.
 */
struct td_error *td_flame_draw(const struct td_table *stacks, const struct td_flame_options *options,
			       struct td_buf *out);

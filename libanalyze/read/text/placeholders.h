/*
 * Text names a function where a record has its address. So that columns, stacks and ksym() work as they do
 * for trace.dat, each name gets an address that no kernel has, and a symbol there.
 */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/vec.h"
#include "read/text/chars.h"

/** All zeros is empty. */
struct td_placeholders {
	struct td_strings names;
	TD_VEC(const struct td_string *) in_order;
};

/** The address for "name+0x1c/0x40 [module]", or the real one if @text is an address. */
struct td_error *td_placeholder_of(struct td_placeholders *placeholders, struct td_chars text,
				   uint64_t *addr);
/** Append the addresses of the lines of a stack trace, in this machine's byte order. */
struct td_error *td_placeholders_of_stack(struct td_placeholders *placeholders, struct td_chars lines,
					  struct td_buf *frames);
/** Append their symbols, as /proc/kallsyms would list them with sizes. */
struct td_error *td_placeholders_list(const struct td_placeholders *placeholders, struct td_buf *text);
void td_placeholders_free(struct td_placeholders *placeholders);

/* The traced kernel's symbols and constant strings, for the addresses in its events. */
#pragma once

#include "format/evaluate.h"
#include "model/model.h"
#include "symbol/resolver.h"

/** Set the model and the resolver, and zero the rest. */
struct td_kernel_names {
	struct td_model *model;
	struct td_resolver *resolver;
	struct td_error *error; // the first failure to read them, for the caller to take
	struct td_map variables; // addresses, by the name's own address
	struct td_arena addresses;
	struct td_buf string;
};

/** Append the function that holds @addr or the datum that starts there, or else the address. */
void td_put_kernel_address(struct td_kernel_names *names, uint64_t addr, bool with_offset,
			   struct td_buf *out);
/** The same knowledge, in the form that a print format asks for it. */
struct td_kernel_memory td_kernel_names_memory(struct td_kernel_names *names);
void td_kernel_names_free(struct td_kernel_names *names);

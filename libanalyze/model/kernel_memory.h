/* What a database knows of the addresses in events: constant strings, data symbols and stacks. */
#pragma once

#include "model/model.h"

/** The constant string at @addr, without its last newlines; or NULL. */
struct td_error *td_model_string_at(struct td_model *model, uint64_t addr, const char **text);
/** The symbol of any type that starts at @addr, or NULL. */
struct td_error *td_model_symbol_at(struct td_model *model, uint64_t addr, const char **name);

struct td_stack_address {
	int64_t addr;
};

typedef TD_VEC(struct td_stack_address) td_stack_addresses;

/** Append a stack's frames, from the innermost. */
struct td_error *td_model_stack_addresses(struct td_model *model, int64_t stack_id,
					  td_stack_addresses *frames);

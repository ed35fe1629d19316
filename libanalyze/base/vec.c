#include "base/vec.h"

#include <string.h>

struct td_error *td_vec_grow(void *items, size_t *capacity, size_t total, size_t item_size)
{
	size_t grown = td_max(total, td_max(*capacity + *capacity / 2, (size_t)4));
	char *memory;
	memcpy(&memory, items, sizeof(memory));
	memory = TD_NEED(reallocarray(memory, grown, item_size));
	memset(memory + *capacity * item_size, 0, (grown - *capacity) * item_size);
	memcpy(items, &memory, sizeof(memory));
	*capacity = grown;
	return NULL;
}

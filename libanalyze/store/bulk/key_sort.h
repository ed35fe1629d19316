/* Sorting rows by key, in memory. */
#pragma once

#include "base/vec.h"
#include "store/bulk/row.h"

/** A key, and where its owner keeps the row. */
struct td_keyed {
	struct td_key key;
	union {
		struct {
			uint32_t offset, size;
		};
		const uint8_t *copy;
	};
};

typedef TD_VEC(struct td_keyed) td_keyed_rows;

/** Sort @rows. Quickest where those that share the key's first part are already in order. */
struct td_error *td_key_sort(td_keyed_rows *rows);

/** Takes rows in key order. */
typedef struct td_error *td_row_fn(void *context, const struct td_key *key, struct td_row row);

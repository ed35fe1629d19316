/* Rows in any order to rows in key order, in bounded memory: sorted runs on disk, then their merge. */
#pragma once

#include "base/spool.h"
#include "store/bulk/key_sort.h"
#include "store/bulk/row.h"

struct td_sorter;

/** @memory is roughly the most bytes that it holds at once. */
struct td_error *td_sorter_new(struct td_scratch *scratch, size_t memory, struct td_sorter **sorter);
void td_sorter_free(struct td_sorter *sorter);
struct td_error *td_sorter_add(struct td_sorter *sorter, const struct td_key *key, struct td_row row);
/** Give every row to @emit. Call it once. */
struct td_error *td_sorter_drain(struct td_sorter *sorter, td_row_fn *emit, void *context);

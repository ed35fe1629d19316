/*
 * Rows that come in any order, but mostly in order among those that share their first key, as a thread's or a
 * CPU's do. A busy group writes its own leaves as it goes, and only the other rows are sorted.
 */
#pragma once

#include "base/map.h"
#include "store/bulk/key_sort.h"
#include "store/bulk/strand.h"

struct td_row_groups;

/** The rows will end in the empty @rows, but for very long ones and those too late for their group. */
struct td_error *td_row_groups_new(struct td_strand *rows, struct td_spool *strays,
				   struct td_row_groups **groups);
void td_row_groups_free(struct td_row_groups *groups);
/** Before any row: let the first keys from 0 to below @count each be a busy group, unless they are too many.
 */
struct td_error *td_row_groups_start(struct td_row_groups *groups, unsigned count, bool *started);
/** The td_strand of each busy group, by the first part of its key. A row may go straight there. */
const struct td_map *td_row_groups_strands(const struct td_row_groups *groups);
struct td_error *td_row_groups_add(struct td_row_groups *groups, const struct td_key *key, struct td_row row);
/** Put the rows there. Call it once. */
struct td_error *td_row_groups_drain(struct td_row_groups *groups);

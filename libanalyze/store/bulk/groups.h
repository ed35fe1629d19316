/*
 * Rows that come in any order, but mostly in order among those that share their first key, as a thread's or a
 * CPU's do. A busy group writes its own leaves as it goes, and only the other rows are sorted.
 */
#pragma once

#include "store/bulk/btree.h"
#include "store/bulk/key_sort.h"

struct td_row_groups;

/** The rows will end in the empty @leaves, but for very long ones and those too late for their group. */
struct td_error *td_row_groups_new(struct td_chain *leaves, struct td_spool *strays,
				   struct td_row_groups **groups);
void td_row_groups_free(struct td_row_groups *groups);
struct td_error *td_row_groups_add(struct td_row_groups *groups, const struct td_key *key, struct td_row row);
/** Put the rows into the leaves. Call it once. */
struct td_error *td_row_groups_drain(struct td_row_groups *groups);

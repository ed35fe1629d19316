#include "store/bulk/groups.h"

#include "base/arena.h"
#include "store/bulk/sorter.h"

enum {
	SORT_MEMORY = 4 << 20,
	MOST_GROUPS = 512, // each holds a page
	BUSY_ROWS = 200, // about a page of them, since a group leaves one page partly empty
	TALLIES = 2048,
};

struct group {
	struct td_strand rows;
	struct td_key first;
};

struct td_row_groups {
	struct td_strand *rows;
	struct td_spool *strays;
	struct td_sorter *sorter;
	struct td_arena arena; // keeps the groups on a few pages
	struct td_map by_part;
	TD_VEC(struct group *) all;
	struct {
		struct td_key last;
		unsigned rows; // that came in order, with the same first key
	} tallies[TALLIES];
	size_t next; // to be drained
};

struct td_error *td_row_groups_new(struct td_strand *rows, struct td_spool *strays,
				   struct td_row_groups **groups)
{
	*groups = TD_NEED(calloc(1, sizeof(**groups)));
	(*groups)->rows = rows;
	(*groups)->strays = strays;
	return td_sorter_new(strays->scratch, SORT_MEMORY, &(*groups)->sorter);
}

void td_row_groups_free(struct td_row_groups *groups)
{
	if (!groups)
		return;
	td_vec_each(group, &groups->all)
		td_chain_free(&(*group)->rows.leaves);
	td_arena_free(&groups->arena);
	td_vec_free(&groups->all);
	td_map_free(&groups->by_part);
	td_sorter_free(groups->sorter);
	free(groups);
}

static bool becomes_busy(struct td_row_groups *groups, const struct td_key *key)
{
	typeof(*groups->tallies) *tally = &groups->tallies[(uint64_t)key->part[0] % TALLIES];
	tally->rows =
		tally->last.part[0] == key->part[0] && td_key_before(&tally->last, key) ? tally->rows + 1 : 1;
	tally->last = *key;
	return tally->rows > BUSY_ROWS && groups->all.count < MOST_GROUPS;
}

static struct td_error *start_group(struct td_row_groups *groups, struct td_key first,
				    struct td_strand **rows)
{
	struct group *group = td_arena_alloc(&groups->arena, sizeof(*group));
	TD_TRY(group ? td_vec_push(&groups->all, group) : td_error_nomem());
	group->first = first;
	*rows = &group->rows;
	TD_TRY(td_chain_init(&group->rows.leaves, groups->rows->leaves.pager, groups->strays->scratch));
	return td_map_put(&groups->by_part, first.part[0], *rows);
}

struct td_error *td_row_groups_start(struct td_row_groups *groups, unsigned count, bool *started)
{
	*started = count <= MOST_GROUPS;
	struct td_strand *rows;
	for (unsigned part = 0; *started && part < count; part++)
		TD_TRY(start_group(groups, (struct td_key){ { part, INT64_MIN, INT64_MIN } }, &rows));
	return NULL;
}

static struct td_error *set_aside(struct td_row_groups *groups, struct td_row row)
{
	groups->rows->row_count++;
	return td_spool_add(groups->strays, NULL, 0, row.bytes, row.size);
}

const struct td_map *td_row_groups_strands(const struct td_row_groups *groups)
{
	return &groups->by_part;
}

struct td_error *td_row_groups_add(struct td_row_groups *groups, const struct td_key *key, struct td_row row)
{
	// A splice could not take such a row off a page.
	if (td_unlikely(row.size > TD_LOCAL_ON_ANY_PAGE && td_chain_overflows(&groups->rows->leaves, row)))
		return set_aside(groups, row);
	struct td_strand *group = td_map_get(&groups->by_part, key->part[0]);
	if (!group && becomes_busy(groups, key))
		TD_TRY(start_group(groups, *key, &group));
	if (td_likely(group && td_strand_admits(group, *key)))
		return td_strand_append(group, *key, row);
	return td_sorter_add(groups->sorter, key, row);
}

/** Take the groups that start before @key, or all that are left for NULL. */
static struct td_error *splice_groups(struct td_row_groups *groups, const struct td_key *key)
{
	for (; groups->next < groups->all.count; groups->next++) {
		struct group *group = groups->all.at[groups->next];
		if (key && td_key_before(key, &group->first))
			break;
		if (!group->rows.row_count)
			continue;
		TD_TRY(td_chain_splice(&groups->rows->leaves, &group->rows.leaves, groups->strays));
		groups->rows->last = group->rows.last;
		groups->rows->row_count += group->rows.row_count;
	}
	return NULL;
}

static struct td_error *place(void *context, const struct td_key *key, struct td_row row)
{
	struct td_row_groups *groups = context;
	TD_TRY(splice_groups(groups, key));
	return td_strand_admits(groups->rows, *key) ? td_strand_append(groups->rows, *key, row)
						    : set_aside(groups, row);
}

TD_DEFINE_ORDER(compare_groups, struct group *, td_compare((*a)->first.part[0], (*b)->first.part[0]));

struct td_error *td_row_groups_drain(struct td_row_groups *groups)
{
	td_vec_sort(&groups->all, compare_groups);
	return td_sorter_drain(groups->sorter, place, groups) ?: splice_groups(groups, NULL);
}

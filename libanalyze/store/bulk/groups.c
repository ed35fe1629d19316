#include "store/bulk/groups.h"

#include "base/map.h"
#include "store/bulk/sorter.h"

enum {
	SORT_MEMORY = 4 << 20,
	MOST_GROUPS = 512, // each holds a page
	BUSY_ROWS = 200, // about a page of them, since a group leaves one page partly empty
	TALLIES = 2048,
	SHORT_ROW = 100, // fits any page
};

struct group {
	struct td_chain leaves;
	struct td_key first, last;
};

struct td_row_groups {
	struct td_chain *leaves;
	struct td_spool *strays;
	struct td_sorter *sorter;
	struct td_map by_part;
	TD_VEC(struct group *) all;
	struct {
		struct td_key last;
		unsigned rows; // that came in order, with the same first key
	} tallies[TALLIES];

	// While draining:
	size_t next;
	struct td_key last;
};

struct td_error *td_row_groups_new(struct td_chain *leaves, struct td_spool *strays,
				   struct td_row_groups **groups)
{
	*groups = calloc(1, sizeof(**groups));
	if (!*groups)
		return td_error_nomem();
	(*groups)->leaves = leaves;
	(*groups)->strays = strays;
	return td_sorter_new(strays->scratch, SORT_MEMORY, &(*groups)->sorter);
}

void td_row_groups_free(struct td_row_groups *groups)
{
	if (!groups)
		return;
	td_vec_each(group, &groups->all) {
		td_chain_free(&(*group)->leaves);
		free(*group);
	}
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

static struct td_error *start_group(struct td_row_groups *groups, const struct td_key *key, struct td_row row)
{
	TD_TRY(td_vec_reserve(&groups->all, groups->all.count + 1));
	struct group *group = calloc(1, sizeof(*group));
	if (!group)
		return td_error_nomem();
	groups->all.at[groups->all.count++] = group;
	group->first = group->last = *key;
	TD_TRY(td_chain_init(&group->leaves, groups->leaves->pager, groups->strays->scratch));
	return td_chain_append(&group->leaves, row) ?: td_map_put(&groups->by_part, key->part[0], group);
}

static struct td_error *set_aside(struct td_row_groups *groups, struct td_row row)
{
	return td_spool_add(groups->strays, NULL, 0, row.bytes, row.size);
}

struct td_error *td_row_groups_add(struct td_row_groups *groups, const struct td_key *key, struct td_row row)
{
	// A splice could not take such a row off a page.
	if (td_unlikely(row.size > SHORT_ROW && td_chain_overflows(groups->leaves, row)))
		return set_aside(groups, row);
	struct group *group = td_map_get(&groups->by_part, key->part[0]);
	if (td_likely(group && td_key_before(&group->last, key))) {
		group->last = *key;
		return td_chain_append(&group->leaves, row);
	}
	if (!group && becomes_busy(groups, key))
		return start_group(groups, key, row);
	return td_sorter_add(groups->sorter, key, row);
}

/** Take the groups that start before @key, or all that are left for NULL. */
static struct td_error *splice_groups(struct td_row_groups *groups, const struct td_key *key)
{
	for (; groups->next < groups->all.count; groups->next++) {
		struct group *group = groups->all.at[groups->next];
		if (key && td_key_before(key, &group->first))
			break;
		TD_TRY(td_chain_splice(groups->leaves, &group->leaves, groups->strays));
		groups->last = group->last;
	}
	return NULL;
}

static struct td_error *place(void *context, const struct td_key *key, struct td_row row)
{
	struct td_row_groups *groups = context;
	TD_TRY(splice_groups(groups, key));
	if (groups->leaves->cell_count && !td_key_before(&groups->last, key))
		return set_aside(groups, row);
	groups->last = *key;
	return td_chain_append(groups->leaves, row);
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
	return td_compare(a->first.part[0], b->first.part[0]);
}

struct td_error *td_row_groups_drain(struct td_row_groups *groups)
{
	td_vec_sort(&groups->all, compare_groups);
	return td_sorter_drain(groups->sorter, place, groups) ?: splice_groups(groups, NULL);
}

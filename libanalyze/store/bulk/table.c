#include "store/bulk/table.h"

#include "base/workers.h"
#include "store/bulk/groups.h"
#include "store/bulk/window.h"

enum {
	WINDOW_ROWS = 1 << 17, // an interval that outlasts this many later ones becomes a stray
	MAX_LANES = 32,
	MAX_LANE_NAME = 23,
};

/* The rows that share a text first key, or all of them: a stretch of the tree that grows by itself. */
struct lane {
	struct td_bulk_table *table;
	struct td_chain leaves;
	struct td_window window;
	struct td_key last; // of the last row in leaves
	bool has_rows;
	uint32_t name_size;
	char name[MAX_LANE_NAME + 1];
};

struct td_bulk_table {
	struct td_bulk_shape shape;
	struct td_pager *pager;
	struct td_buf encoded;
	TD_VEC(struct lane *) lanes;
	struct lane *recent;
	struct td_row_groups *groups;
	int64_t row_count;
	size_t held; // rows in all windows
	struct td_spool strays;
};

static struct td_error *add_lane(struct td_bulk_table *table, const struct td_value *name)
{
	TD_TRY(td_vec_reserve(&table->lanes, table->lanes.count + 1));
	struct lane *lane = td_alloc_apart(sizeof(*lane));
	if (!lane)
		return td_error_nomem();
	table->recent = table->lanes.at[table->lanes.count++] = lane;
	lane->table = table;
	lane->name_size = name->size;
	memcpy(lane->name, name->text, name->size);
	return td_chain_init(&lane->leaves, table->pager, table->strays.scratch);
}

struct td_error *td_bulk_table_new(struct td_pager *pager, struct td_scratch *scratch,
				   struct td_bulk_shape shape, struct td_bulk_table **table)
{
	*table = td_alloc_apart(sizeof(**table));
	if (!*table)
		return td_error_nomem();
	**table = (struct td_bulk_table){ .shape = shape, .pager = pager, .strays.scratch = scratch };
	if (!shape.key_count || shape.text_first)
		return NULL;
	TD_TRY(add_lane(*table, &(struct td_value){ TD_TEXT, .text = "" }));
	return shape.arrival == TD_ARRIVE_ANYHOW
		       ? td_row_groups_new(&(*table)->recent->leaves, &(*table)->strays, &(*table)->groups)
		       : NULL;
}

void td_bulk_table_free(struct td_bulk_table *table)
{
	if (!table)
		return;
	td_vec_each(lane, &table->lanes) {
		td_chain_free(&(*lane)->leaves);
		td_window_free(&(*lane)->window);
		free(*lane);
	}
	td_vec_free(&table->lanes);
	td_row_groups_free(table->groups);
	td_spool_free(&table->strays);
	td_buf_free(&table->encoded);
	free(table);
}

static struct td_error *set_aside(struct td_bulk_table *table, struct td_row row)
{
	return td_spool_add(&table->strays, NULL, 0, row.bytes, row.size);
}

/* The one way into a tree, so every row's order is checked. */
static inline struct td_error *place(void *context, const struct td_key *key, struct td_row row)
{
	struct lane *lane = context;
	if (td_unlikely(lane->has_rows && !td_key_before(&lane->last, key)))
		return set_aside(lane->table, row);
	lane->last = (struct td_key){ { key->part[0], key->part[1], key->part[2] } };
	lane->has_rows = true;
	return td_chain_append(&lane->leaves, row);
}

uint8_t *td_bulk_table_space(const struct td_bulk_table *table)
{
	return td_chain_space(&table->recent->leaves);
}

struct td_error *td_bulk_table_place(struct td_bulk_table *table, const struct td_key *key, struct td_row row)
{
	table->row_count++;
	return place(table->recent, key, row);
}

static bool has_name(const struct lane *lane, const struct td_value *name)
{
	return lane->name_size == name->size && memcmp(lane->name, name->text, name->size) == 0;
}

/* Make the lane of @name the recent one; or none, if it cannot have a lane. */
static struct td_error *switch_lane(struct td_bulk_table *table, const struct td_value *name)
{
	table->recent = NULL;
	td_vec_each(lane, &table->lanes)
		if (has_name(*lane, name))
			table->recent = *lane;
	if (table->recent || table->lanes.count == MAX_LANES || name->size > MAX_LANE_NAME)
		return NULL;
	return add_lane(table, name);
}

static struct td_error *hold(struct td_bulk_table *table, const struct td_key *key, struct td_row row)
{
	TD_TRY(td_window_add(&table->recent->window, key, row));
	if (++table->held < WINDOW_ROWS)
		return NULL;
	struct lane *fullest = table->recent;
	td_vec_each(lane, &table->lanes)
		if (td_window_count(&(*lane)->window) > td_window_count(&fullest->window))
			fullest = *lane;
	size_t count = td_window_count(&fullest->window) / 8;
	table->held -= count;
	return td_window_release(&fullest->window, count, place, fullest);
}

static inline bool read_key(const struct td_bulk_shape *shape, const struct td_value *values,
			    struct td_key *key)
{
	bool usable = shape->key_count > 0;
	for (unsigned part = 0; part < TD_KEY_PARTS; part++) {
		unsigned column = part + shape->text_first;
		key->part[part] = column < shape->key_count ? values[column].integer : 0;
		usable &= column >= shape->key_count || values[column].type == TD_INTEGER;
	}
	return usable && (!shape->text_first || (values[0].type == TD_TEXT && values[0].size));
}

struct td_error *td_bulk_table_add(struct td_bulk_table *table, const struct td_value *lane,
				   const struct td_key *key, struct td_row row)
{
	table->row_count++;
	if (table->groups)
		return td_row_groups_add(table->groups, key, row);
	if (table->shape.text_first) {
		if (!table->recent || !has_name(table->recent, lane))
			TD_TRY(switch_lane(table, lane));
		if (!table->recent || td_chain_overflows(&table->recent->leaves, row))
			return set_aside(table, row);
	}
	return table->shape.arrival == TD_ARRIVE_IN_ORDER ? place(table->recent, key, row)
							  : hold(table, key, row);
}

struct td_error *td_bulk_table_append(struct td_bulk_table *table, const struct td_value *values,
				      size_t count)
{
	struct td_row row = td_row_encode(&table->encoded, values, count);
	if (td_unlikely(!row.bytes))
		return td_error_nomem();
	struct td_key key;
	if (td_likely(read_key(&table->shape, values, &key)))
		return td_bulk_table_add(table, &values[0], &key, row);
	table->row_count++;
	return set_aside(table, row);
}

/* As SQLite's BINARY collation orders them. */
static int compare_lanes(const void *a, const void *b)
{
	const struct lane *left = *(struct lane *const *)a, *right = *(struct lane *const *)b;
	int order = memcmp(left->name, right->name, sizeof(left->name));
	return order ? order : td_compare(left->name_size, right->name_size);
}

struct td_error *td_bulk_table_finish(struct td_bulk_table *table, uint32_t *root)
{
	if (table->groups) {
		TD_TRY(td_row_groups_drain(table->groups));
		table->recent->has_rows = table->recent->leaves.cell_count;
	}
	td_row_groups_free(td_take(table->groups));
	td_vec_sort(&table->lanes, compare_lanes);
	struct td_chain *chains[MAX_LANES];
	size_t count = 0;
	td_vec_each(lane, &table->lanes) {
		TD_TRY(td_window_release(&(*lane)->window, td_window_count(&(*lane)->window), place, *lane));
		if ((*lane)->has_rows)
			chains[count++] = &(*lane)->leaves;
	}
	*root = 0;
	return count ? td_btree_build(chains, count, &table->strays, root) : NULL;
}

struct td_spool *td_bulk_table_strays(struct td_bulk_table *table)
{
	return &table->strays;
}

int64_t td_bulk_table_row_count(const struct td_bulk_table *table)
{
	return table->row_count;
}

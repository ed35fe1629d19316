#include "store/bulk/table.h"

#include "base/workers.h"
#include "store/bulk/groups.h"
#include "store/bulk/window.h"

enum {
	WINDOW_ROWS = 1 << 16, // an interval that outlasts this many later ones becomes a stray
	MAX_LANES = 32,
	MAX_LANE_NAME = 23,
};

/* The rows that share a text first key, or all of them. */
struct lane {
	struct td_bulk_table *table;
	struct td_strand rows;
	struct td_window window;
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
	int64_t set_aside;
	size_t held; // rows in all windows
	struct td_copy_block *spare_blocks; // of those
	struct td_spool strays;
};

static struct td_error *add_lane(struct td_bulk_table *table, const struct td_value *name)
{
	TD_TRY(td_vec_reserve(&table->lanes, table->lanes.count + 1));
	struct lane *lane = TD_NEED(td_alloc_apart(sizeof(*lane)));
	table->recent = table->lanes.at[table->lanes.count++] = lane;
	lane->table = table;
	lane->window.spare = &table->spare_blocks;
	lane->name_size = name->size;
	memcpy(lane->name, name->text, name->size);
	return td_chain_init(&lane->rows.leaves, table->pager, table->strays.scratch);
}

struct td_error *td_bulk_table_new(struct td_pager *pager, struct td_scratch *scratch,
				   struct td_bulk_shape shape, struct td_bulk_table **table)
{
	*table = TD_NEED(td_alloc_apart(sizeof(**table)));
	**table = (struct td_bulk_table){ .shape = shape, .pager = pager, .strays.scratch = scratch };
	if (!shape.key_count || shape.text_first)
		return NULL;
	TD_TRY(add_lane(*table, &(struct td_value){ TD_TEXT, .text = "" }));
	return shape.arrival == TD_ARRIVE_ANYHOW
		       ? td_row_groups_new(&(*table)->recent->rows, &(*table)->strays, &(*table)->groups)
		       : NULL;
}

void td_bulk_table_free(struct td_bulk_table *table)
{
	if (!table)
		return;
	td_vec_each(lane, &table->lanes) {
		td_chain_free(&(*lane)->rows.leaves);
		td_window_free(&(*lane)->window);
		free(*lane);
	}
	td_vec_free(&table->lanes);
	td_window_free_spare(&table->spare_blocks);
	td_row_groups_free(table->groups);
	td_spool_free(&table->strays);
	td_buf_free(&table->encoded);
	free(table);
}

static struct td_error *set_aside(struct td_bulk_table *table, struct td_row row)
{
	table->set_aside++;
	return td_spool_add(&table->strays, NULL, 0, row.bytes, row.size);
}

static inline struct td_error *place(void *context, const struct td_key *key, struct td_row row)
{
	struct lane *lane = context;
	return td_likely(td_strand_admits(&lane->rows, *key)) ? td_strand_append(&lane->rows, *key, row)
							      : set_aside(lane->table, row);
}

static bool has_name(const struct lane *lane, const struct td_value *name)
{
	return lane && lane->name_size == name->size && memcmp(lane->name, name->text, name->size) == 0;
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

static __attribute__((noinline)) struct td_error *release_some(struct td_bulk_table *table)
{
	struct lane *fullest = table->recent;
	td_vec_each(lane, &table->lanes)
		if (td_window_count(&(*lane)->window) > td_window_count(&fullest->window))
			fullest = *lane;
	size_t count = td_window_count(&fullest->window) / 8;
	table->held -= count;
	return td_window_release(&fullest->window, count, place, fullest);
}

static inline struct td_error *hold(struct td_bulk_table *table, struct td_key key, struct td_row row)
{
	TD_TRY(td_window_add(&table->recent->window, key.part[0], key.part[1], key.part[2], row));
	return ++table->held < WINDOW_ROWS ? NULL : release_some(table);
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

/* With text_first, the row belongs to the recent lane. */
static __attribute__((noinline)) struct td_error *add(struct td_bulk_table *table, struct td_key key,
						      struct td_row row)
{
	if (table->groups)
		return td_row_groups_add(table->groups, &key, row);
	if (table->shape.text_first &&
	    (!table->recent || td_chain_overflows(&table->recent->rows.leaves, row)))
		return set_aside(table, row);
	return table->shape.arrival == TD_ARRIVE_IN_ORDER ? place(table->recent, &key, row)
							  : hold(table, key, row);
}

struct td_error *td_bulk_table_append(struct td_bulk_table *table, const struct td_value *values,
				      size_t count)
{
	struct td_row row = td_row_encode(&table->encoded, values, count);
	if (td_unlikely(!row.bytes))
		return td_error_nomem();
	struct td_key key;
	if (td_unlikely(!read_key(&table->shape, values, &key)))
		return set_aside(table, row);
	if (table->shape.text_first && !has_name(table->recent, &values[0]))
		TD_TRY(switch_lane(table, &values[0]));
	return add(table, key, row);
}

struct td_strand *td_bulk_table_strand(struct td_bulk_table *table)
{
	bool has_one = table->shape.arrival == TD_ARRIVE_IN_ORDER && table->shape.key_count &&
		       !table->shape.text_first;
	return has_one ? &table->recent->rows : NULL;
}

const struct td_map *td_bulk_table_strands(const struct td_bulk_table *table)
{
	return table->groups ? td_row_groups_strands(table->groups) : NULL;
}

struct td_error *td_bulk_table_start_strands(struct td_bulk_table *table, unsigned count, bool *started)
{
	*started = false;
	return table->groups ? td_row_groups_start(table->groups, count, started) : NULL;
}

uint8_t *td_bulk_table_space(struct td_bulk_table *table, struct td_value first, size_t room)
{
	if (!table->shape.key_count || (table->shape.text_first && !has_name(table->recent, &first)))
		return NULL;
	uint8_t *space = td_window_space(&table->recent->window, room);
	return space || table->encoded.capacity < room ? space : (uint8_t *)table->encoded.data;
}

struct td_error *td_bulk_table_add(struct td_bulk_table *table, int64_t first, int64_t second, int64_t third,
				   struct td_row row)
{
	if (table->shape.arrival == TD_ARRIVE_NEARLY && row.size <= TD_LOCAL_ON_ANY_PAGE)
		return hold(table, (struct td_key){ { first, second, third } }, row);
	return add(table, (struct td_key){ { first, second, third } }, row);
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
	if (table->groups)
		TD_TRY(td_row_groups_drain(table->groups));
	td_row_groups_free(td_take(table->groups));
	td_vec_sort(&table->lanes, compare_lanes);
	struct td_chain *chains[MAX_LANES];
	size_t count = 0;
	td_vec_each(lane, &table->lanes) {
		TD_TRY(td_window_release(&(*lane)->window, td_window_count(&(*lane)->window), place, *lane));
		if ((*lane)->rows.leaves.cell_count)
			chains[count++] = &(*lane)->rows.leaves;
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
	int64_t count = table->set_aside;
	td_vec_each(lane, &table->lanes)
		count += (*lane)->rows.row_count;
	return count;
}

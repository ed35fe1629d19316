#include "store/bulk/tree_walk.h"

#include "store/bulk/file_format.h"

enum {
	WITH_JOURNAL = 1,
	UTF_8 = 1,
	SLACK = 32, // zeros after a page or a row, so that a number can be read before its end is checked
	PAGES_BETWEEN_CHECKS = 256,
};

struct td_tree_page {
	int64_t number; // 0 if it holds none
	uint8_t bytes[];
};

void td_tree_walk_free(struct td_tree_walk *walk)
{
	for (struct td_tree_level *level = walk->levels;
	     level < walk->levels + TD_MOST_TREE_DEPTH && level->kept; level++) {
		for (size_t i = 0; i <= TD_KEPT_PAGES; i++)
			free(level->kept[i]);
		free((void *)level->kept);
	}
	free(walk->overflow);
	td_buf_free(&walk->spilled);
	*walk = (struct td_tree_walk){ 0 };
}

static struct td_error *malformed(void)
{
	return td_error_new(TD_E_CORRUPT, "database disk image is malformed");
}

static inline size_t get16(const uint8_t *at)
{
	return (size_t)at[0] << 8 | at[1];
}

/* No page belongs to a tree twice. So a walk that reads far more pages than there are has met a circle. */
static struct td_error *read_page(struct td_tree_walk *walk, int64_t number, struct td_tree_page **page)
{
	if (number < 2 || number > walk->page_count || walk->pages_read++ > 8 * walk->page_count)
		return malformed();
	if (walk->pages_read % PAGES_BETWEEN_CHECKS == 0)
		TD_TRY(td_progress(walk->observer, 0, 0));
	if (*page && (*page)->number == number)
		return NULL;
	if (!*page && !(*page = malloc(sizeof(**page) + walk->page_size + SLACK)))
		return td_error_nomem();
	memset((*page)->bytes + walk->page_size, 0, SLACK);
	bool failed = walk->file->pMethods->xRead(walk->file, (*page)->bytes, (int)walk->page_size,
						  (number - 1) * (int64_t)walk->page_size);
	(*page)->number = failed ? 0 : number;
	return failed ? td_error_new(TD_E_SQL, "disk I/O error") : NULL;
}

static struct td_error *gather_overflow(struct td_tree_walk *walk, const uint8_t *at, size_t room,
					struct td_tree_record *record)
{
	size_t each = walk->page_size - TD_PAGE_NUMBER, local = td_local_bytes(walk->page_size, record->size);
	if (local + TD_PAGE_NUMBER > room || record->size > INT32_MAX)
		return malformed();
	struct td_buf *whole = &walk->spilled;
	td_buf_truncate(whole, 0);
	td_buf_add(whole, at, local);
	for (int64_t next = td_get32(at + local); !whole->failed && whole->size < record->size;) {
		TD_TRY(read_page(walk, next, &walk->overflow));
		td_buf_add(whole, walk->overflow->bytes + TD_PAGE_NUMBER,
			   td_min(each, record->size - whole->size));
		next = td_get32(walk->overflow->bytes);
	}
	td_buf_add(whole, (char[SLACK]){ 0 }, SLACK);
	record->bytes = (const uint8_t *)whole->data;
	return td_buf_check(whole);
}

/* An interior page's cells are rows too, each after the number of the page that holds the rows before it. */
static inline struct td_error *find_record(struct td_tree_walk *walk, const struct td_tree_level *level,
					   size_t cell, struct td_tree_record *record)
{
	size_t offset = get16(level->pointers + 2 * cell) + (level->is_leaf ? 0 : TD_PAGE_NUMBER);
	if (td_unlikely(offset >= walk->page_size))
		return malformed();
	const uint8_t *at = level->page + offset;
	record->size = td_take_varint(&at);
	record->bytes = at;
	offset = at - level->page;
	if (td_unlikely(offset > walk->page_size))
		return malformed();
	if (td_unlikely(record->size > walk->most_local))
		return gather_overflow(walk, at, walk->page_size - offset, record);
	return record->size <= walk->page_size - offset ? NULL : malformed();
}

__attribute__((always_inline)) static inline struct td_error *
decode_record(struct td_tree_record record, const int *slots, size_t count, struct td_value *values)
{
	const uint8_t *type_at = record.bytes;
	uint64_t offset = td_take_varint(&type_at);
	if (td_unlikely(offset > record.size))
		return malformed();
	const uint8_t *types_end = record.bytes + offset;
	for (const int *slot = slots; slot < slots + count; slot++) {
		// A column that was added to the table later is not in the row.
		uint64_t type = td_likely(type_at < types_end) ? td_take_varint(&type_at) : 0;
		uint64_t size = td_serial_size(type);
		if (td_unlikely(size > record.size - offset))
			return malformed();
		if (*slot >= 0)
			values[*slot] = td_serial_value(type, record.bytes + offset, size);
		offset += size;
	}
	return NULL;
}

/* SQLite sorts NULL first, and then numbers, texts and blobs. */
static inline int value_order(struct td_value stored, struct td_value wanted)
{
	if (stored.type == TD_REAL && wanted.type == TD_INTEGER)
		return td_compare(stored.real, (double)wanted.integer);
	if (stored.type != wanted.type)
		return stored.type == TD_TEXT || stored.type == TD_BLOB ? 1 : -1;
	if (stored.type == TD_INTEGER)
		return td_compare(stored.integer, wanted.integer);
	int order = memcmp(stored.text, wanted.text, td_min(stored.size, wanted.size));
	return order ? td_compare(order, 0) : td_compare(stored.size, wanted.size);
}

/* As strcmp() of a cell's row and @key. The row's values for the key go to @stored. */
static inline struct td_error *compare(struct td_tree_walk *walk, const struct td_tree_level *level,
				       size_t cell, const struct td_tree_key *key, struct td_value stored[2],
				       int *order)
{
	struct td_tree_record record;
	TD_TRY(find_record(walk, level, cell, &record));
	TD_TRY(decode_record(record, (const int[]){ 0, 1 }, td_min(key->count, 2), stored));
	*order = key->count > 0 ? value_order(stored[0], key->at[0]) : 0;
	*order = key->count > 1 && !*order ? value_order(stored[1], key->at[1]) : *order;
	return NULL;
}

/* Go a level down: to the root, or to the child before the next cell. Only a seek's pages are worth keeping.
 */
static struct td_error *step_down(struct td_tree_walk *walk, bool seeks)
{
	int64_t number = walk->root;
	if (walk->depth) {
		struct td_tree_level *parent = &walk->levels[walk->depth - 1];
		size_t at = parent->next < parent->count ? get16(parent->pointers + 2 * parent->next)
							 : TD_LEAF_HEADER;
		if (walk->depth == TD_MOST_TREE_DEPTH || at > walk->page_size - TD_PAGE_NUMBER)
			return malformed();
		number = td_get32(parent->page + at);
		parent->has_read_child = true;
	}
	struct td_tree_level *level = &walk->levels[walk->depth];
	if (!level->kept)
		level->kept =
			TD_NEED((struct td_tree_page **)calloc(TD_KEPT_PAGES + 1, sizeof(*level->kept)));
	struct td_tree_page **page = &level->kept[(uint64_t)number % TD_KEPT_PAGES];
	if (!seeks && !(*page && (*page)->number == number))
		page = &level->kept[TD_KEPT_PAGES];
	TD_TRY(read_page(walk, number, page));
	level->page = TD_NEED(*page)->bytes;
	level->is_leaf = *level->page == TD_INDEX_LEAF;
	level->pointers = level->page + (level->is_leaf ? TD_LEAF_HEADER : TD_INTERIOR_HEADER);
	level->count = get16(level->page + TD_AT_CELL_COUNT);
	level->next = 0;
	level->has_read_child = level->is_leaf;
	if ((!level->is_leaf && *level->page != TD_INDEX_INTERIOR) ||
	    TD_INTERIOR_HEADER + 2 * level->count > walk->page_size)
		return malformed();
	walk->depth++;
	struct td_value stored[2];
	int order = 1;
	if (!seeks && level->count)
		TD_TRY(compare(walk, level, level->count - 1, &walk->last, stored, &order));
	level->is_within = order <= 0;
	return NULL;
}

/* Go before the first row whose order against @key is @least. *@floor is for td_tree_walk_floor(). */
static struct td_error *descend(struct td_tree_walk *walk, const struct td_tree_key *key, int least,
				struct td_value *floor)
{
	walk->depth = 0;
	walk->pages_read = 0;
	for (struct td_tree_level *level = walk->levels;; level++) {
		TD_TRY(step_down(walk, true));
		for (size_t above = level->count; level->next < above;) {
			size_t middle = (level->next + above) / 2;
			struct td_value stored[2];
			stored[1] = td_null(); // a key may have one value
			int order;
			TD_TRY(compare(walk, level, middle, key, stored, &order));
			if (order >= least) {
				above = middle;
				continue;
			}
			level->next = middle + 1;
			if (floor && stored[1].type == TD_INTEGER && !value_order(stored[0], key->at[0]))
				*floor = stored[1];
		}
		if (level->is_leaf)
			return NULL;
	}
}

struct td_error *td_tree_walk_seek(struct td_tree_walk *walk, const struct td_tree_key *first,
				   const struct td_tree_key *last)
{
	walk->last = *last;
	return descend(walk, first, 0, NULL);
}

struct td_error *td_tree_walk_floor(struct td_tree_walk *walk, struct td_tree_key *key)
{
	const struct td_tree_key given = *key;
	return descend(walk, &given, 1, &key->at[1]);
}

/* The walk has no depth once it has ended. */
static inline struct td_error *advance(struct td_tree_walk *walk)
{
	while (walk->depth) {
		struct td_tree_level *level = &walk->levels[walk->depth - 1];
		if (td_unlikely(!level->has_read_child)) {
			TD_TRY(step_down(walk, false));
			continue;
		}
		if (td_unlikely(level->next == level->count)) {
			walk->depth--;
			continue;
		}
		struct td_value stored[2];
		int order = 0;
		if (td_unlikely(!level->is_within))
			TD_TRY(compare(walk, level, level->next, &walk->last, stored, &order));
		if (td_unlikely(order > 0))
			break;
		level->has_read_child = level->is_leaf;
		return find_record(walk, level, level->next++, &walk->record);
	}
	walk->depth = 0;
	return NULL;
}

bool td_tree_walk_next(struct td_tree_walk *walk, struct td_error **error)
{
	struct td_error *failure = advance(walk);
	if (td_likely(!failure))
		return walk->depth;
	*error = failure;
	walk->depth = 0;
	return false;
}

struct td_error *td_tree_walk_decode(const struct td_tree_walk *walk, const int *slots, size_t count,
				     struct td_value *values)
{
	return decode_record(walk->record, slots, count, values);
}

bool td_tree_walk_open(struct td_tree_walk *walk)
{
	uint8_t header[TD_HEADER_SIZE];
	sqlite3_int64 file_size;
	if (!walk->file || !walk->file->pMethods ||
	    walk->file->pMethods->xRead(walk->file, header, sizeof(header), 0) ||
	    walk->file->pMethods->xFileSize(walk->file, &file_size) ||
	    header[TD_HEADER_WRITE_VERSION] != WITH_JOURNAL || header[TD_HEADER_RESERVED_BYTES] ||
	    td_get32(header + TD_HEADER_TEXT_ENCODING) != UTF_8)
		return false;
	walk->page_size =
		get16(header + TD_HEADER_PAGE_SIZE) == 1 ? 1 << 16 : get16(header + TD_HEADER_PAGE_SIZE);
	if (walk->page_size < 512)
		return false;
	walk->most_local = td_most_local_bytes(walk->page_size);
	walk->page_count = file_size / (int64_t)walk->page_size;
	return true;
}

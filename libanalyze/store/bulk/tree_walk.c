#include "store/bulk/tree_walk.h"

#include "store/bulk/pager.h"

#include <endian.h>

enum {
	FILE_HEADER = 100,
	AT_PAGE_SIZE = 16,
	AT_WRITE_VERSION = 18,
	AT_RESERVED_BYTES = 20,
	AT_ENCODING = 56,
	WITH_JOURNAL = 1,
	UTF_8 = 1,

	INDEX_INTERIOR = 2,
	INDEX_LEAF = 10,
	AT_CELL_COUNT = 3,
	LEAF_HEADER = 8,
	INTERIOR_HEADER = 12,
	PAGE_NUMBER = 4, // bytes

	FIRST_WITH_BYTES = 12, // of the serial types
	MOST_DEPTH = 20, // as in SQLite
	SLACK = 32, // zeros after a page or a row, so that a number can be read before its end is checked
	PAGES_BETWEEN_CHECKS = 256,
};

struct walker {
	const struct td_tree_walk *walk;
	size_t page_size, key_size;
	int64_t page_count, pages_read;
	uint8_t *pages; // one for each depth, and one for overflow
	struct td_buf spilled; // a row that its page does not hold whole
	bool is_done;
};

struct record {
	const uint8_t *bytes;
	size_t size;
};

static void td_drop_walker(struct walker *walker)
{
	free(walker->pages);
	td_buf_free(&walker->spilled);
}

static struct td_error *malformed(void)
{
	return td_error_new(TD_E_CORRUPT, "database disk image is malformed");
}

static inline size_t get16(const uint8_t *at)
{
	return (size_t)at[0] << 8 | at[1];
}

static inline uint64_t read_varint(const uint8_t **at)
{
	uint64_t value = *(*at)++;
	if (td_likely(value < 0x80))
		return value;
	value &= 0x7f;
	for (int count = 1; count < 8; count++) {
		uint8_t byte = *(*at)++;
		value = value << 7 | (byte & 0x7f);
		if (byte < 0x80)
			return value;
	}
	return value << 8 | *(*at)++;
}

static inline uint64_t size_of_type(uint64_t type)
{
	static const uint8_t sizes[FIRST_WITH_BYTES] = { 0, 1, 2, 3, 4, 6, 8, 8 };
	return type < FIRST_WITH_BYTES ? sizes[type] : (type - FIRST_WITH_BYTES) / 2;
}

static inline void decode(uint64_t type, const uint8_t *at, size_t size, struct td_value *value)
{
	static const uint8_t types[FIRST_WITH_BYTES] = { TD_NULL,    TD_INTEGER, TD_INTEGER, TD_INTEGER,
							 TD_INTEGER, TD_INTEGER, TD_INTEGER, TD_REAL,
							 TD_INTEGER, TD_INTEGER };
	if (type >= FIRST_WITH_BYTES) {
		*value = (struct td_value){ type & 1 ? TD_TEXT : TD_BLOB, size, .blob = at };
		return;
	}
	uint64_t bits; // of a real too, which shares them in the union
	memcpy(&bits, at, sizeof(bits));
	int64_t number = (int64_t)be64toh(bits) >> ((64 - 8 * size) & 63);
	*value = (struct td_value){ types[type], .integer = size ? number : type == 9 };
}

/* No page belongs to a tree twice. So a walk that reads more pages than there are has met a circle. */
static struct td_error *read_page(struct walker *walker, int64_t number, size_t place, uint8_t **page)
{
	*page = walker->pages + place * (walker->page_size + SLACK);
	if (number < 2 || number > walker->page_count || walker->pages_read++ > 2 * walker->page_count)
		return malformed();
	if (walker->pages_read % PAGES_BETWEEN_CHECKS == 0)
		TD_TRY(td_progress(walker->walk->observer, 0, 0));
	sqlite3_file *file = walker->walk->file;
	if (file->pMethods->xRead(file, *page, (int)walker->page_size,
				  (number - 1) * (int64_t)walker->page_size))
		return td_error_new(TD_E_SQL, "disk I/O error");
	return NULL;
}

static struct td_error *gather_overflow(struct walker *walker, const uint8_t *at, size_t room,
					struct record *record)
{
	size_t each = walker->page_size - PAGE_NUMBER;
	size_t least = (walker->page_size - 12) * 32 / 255 - 23,
	       most = (walker->page_size - 12) * 64 / 255 - 23;
	size_t local = least + (record->size - least) % each;
	local = local <= most ? local : least;
	if (local + PAGE_NUMBER > room || record->size > INT32_MAX)
		return malformed();
	struct td_buf *whole = &walker->spilled;
	td_buf_truncate(whole, 0);
	td_buf_add(whole, at, local);
	for (int64_t next = td_get32(at + local); !whole->failed && whole->size < record->size;) {
		uint8_t *page;
		TD_TRY(read_page(walker, next, MOST_DEPTH, &page));
		td_buf_add(whole, page + PAGE_NUMBER, td_min(each, record->size - whole->size));
		next = td_get32(page);
	}
	td_buf_add(whole, (char[SLACK]){ 0 }, SLACK);
	record->bytes = (const uint8_t *)whole->data;
	return td_buf_check(whole);
}

/* @at is where a cell's size is, within @page. */
static inline struct td_error *find_record(struct walker *walker, const uint8_t *page, const uint8_t *at,
					   struct record *record)
{
	record->size = read_varint(&at);
	record->bytes = at;
	size_t offset = at - page;
	if (td_unlikely(offset > walker->page_size))
		return malformed();
	if (td_unlikely(record->size > (walker->page_size - 12) * 64 / 255 - 23))
		return gather_overflow(walker, at, walker->page_size - offset, record);
	return record->size <= walker->page_size - offset ? NULL : malformed();
}

/* As strcmp() of the row's first column and the key; SQLite sorts numbers before text, and blobs after. */
static inline int key_order(const struct walker *walker, struct record record)
{
	if (!walker->walk->key)
		return 0;
	const uint8_t *at = record.bytes;
	uint64_t header = read_varint(&at), type = read_varint(&at), size = size_of_type(type);
	if (type < FIRST_WITH_BYTES || !(type & 1) || header > record.size || size > record.size - header)
		return type < FIRST_WITH_BYTES ? -1 : 1;
	return memcmp(record.bytes + header, walker->walk->key, td_min(size, walker->key_size))
		       ?: td_compare(size, walker->key_size);
}

static inline struct td_error *take_record(struct walker *walker, struct record record)
{
	const struct td_tree_walk *walk = walker->walk;
	const uint8_t *type_at = record.bytes;
	uint64_t offset = read_varint(&type_at);
	if (td_unlikely(offset > record.size))
		return malformed();
	const uint8_t *types_end = record.bytes + offset;
	struct td_value *values = walk->values;
	for (const int *slot = walk->slots, *end = slot + walk->column_count; slot < end; slot++) {
		// A column that was added to the table later is not in the row.
		uint64_t type = td_likely(type_at < types_end) ? read_varint(&type_at) : 0;
		uint64_t size = size_of_type(type);
		if (td_unlikely(size > record.size - offset))
			return malformed();
		if (*slot >= 0)
			decode(type, record.bytes + offset, size, &values[*slot]);
		offset += size;
	}
	return walk->take(walk->context, walk->values, &walker->is_done);
}

static struct td_error *walk_page(struct walker *walker, int64_t number, size_t depth, bool all_match);

/* An interior page's cells are rows too, and each comes after the rows of the page that it points to. */
static struct td_error *walk_interior(struct walker *walker, const uint8_t *page, size_t count, size_t depth)
{
	int last_order = -1;
	for (size_t i = 0; i < count && !walker->is_done; i++) {
		size_t cell = get16(page + INTERIOR_HEADER + 2 * i);
		if (cell > walker->page_size - PAGE_NUMBER)
			return malformed();
		struct record record;
		TD_TRY(find_record(walker, page, page + cell + PAGE_NUMBER, &record));
		int order = key_order(walker, record);
		if (order >= 0)
			TD_TRY(walk_page(walker, td_get32(page + cell), depth + 1, !order && !last_order));
		walker->is_done |= order > 0;
		if (!order && !walker->is_done) // the pages below may have used the room for a spilled row
			TD_TRY(find_record(walker, page, page + cell + PAGE_NUMBER, &record)
				       ?: take_record(walker, record));
		last_order = order;
	}
	return walker->is_done ? NULL : walk_page(walker, td_get32(page + LEAF_HEADER), depth + 1, false);
}

/* With @all_match, the rows on both sides of the page have the key. */
static struct td_error *walk_page(struct walker *walker, int64_t number, size_t depth, bool all_match)
{
	if (depth == MOST_DEPTH)
		return malformed();
	uint8_t *page;
	TD_TRY(read_page(walker, number, depth, &page));
	size_t count = get16(page + AT_CELL_COUNT);
	if ((*page != INDEX_LEAF && *page != INDEX_INTERIOR) ||
	    INTERIOR_HEADER + 2 * count > walker->page_size)
		return malformed();
	if (*page == INDEX_INTERIOR)
		return walk_interior(walker, page, count, depth);
	for (size_t i = 0; i < count && !walker->is_done; i++) {
		size_t cell = get16(page + LEAF_HEADER + 2 * i);
		if (td_unlikely(cell >= walker->page_size))
			return malformed();
		struct record record;
		TD_TRY(find_record(walker, page, page + cell, &record));
		if (all_match || !key_order(walker, record))
			TD_TRY(take_record(walker, record));
	}
	return NULL;
}

struct td_error *td_tree_walk(const struct td_tree_walk *walk, bool *is_walked)
{
	*is_walked = false;
	uint8_t header[FILE_HEADER];
	sqlite3_int64 file_size;
	if (walk->file->pMethods->xRead(walk->file, header, sizeof(header), 0) ||
	    walk->file->pMethods->xFileSize(walk->file, &file_size) ||
	    header[AT_WRITE_VERSION] != WITH_JOURNAL || header[AT_RESERVED_BYTES] ||
	    td_get32(header + AT_ENCODING) != UTF_8)
		return NULL;
	size_t page_size = get16(header + AT_PAGE_SIZE) == 1 ? 1 << 16 : get16(header + AT_PAGE_SIZE);
	if (page_size < 512)
		return NULL;
	td_scoped(walker) struct walker walker = { walk, page_size, walk->key ? strlen(walk->key) : 0,
						   file_size / (int64_t)page_size,
						   .pages = calloc(MOST_DEPTH + 1, page_size + SLACK) };
	if (!walker.pages)
		return td_error_nomem();
	*is_walked = true;
	return walk_page(&walker, walk->root, 0, false);
}

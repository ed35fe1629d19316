#include "store/bulk/key_sort.h"

enum {
	DIGIT_BITS = 11,
	DIGITS = 1 << DIGIT_BITS,
};

static int compare_entries(const void *a, const void *b)
{
	const struct td_keyed *left = a, *right = b;
	return td_key_before(&right->key, &left->key) - td_key_before(&left->key, &right->key);
}

static bool is_sorted(const struct td_keyed *first, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (td_key_before(&first[i].key, &first[i - 1].key))
			return false;
	return true;
}

static size_t digit(const struct td_keyed *entry, unsigned shift)
{
	return (((uint64_t)entry->key.part[0] ^ UINT64_C(1) << 63) >> shift) % DIGITS;
}

/* A stable radix sort on the key's first part, over just the digits that vary. */
static struct td_error *group_by_first_part(td_keyed_rows *rows)
{
	uint64_t varying = 0;
	td_vec_each(entry, rows)
		varying |= entry->key.part[0] ^ rows->at[0].key.part[0];
	td_scoped(free) struct td_keyed *spare = malloc(rows->capacity * sizeof(*spare));
	if (!spare)
		return td_error_nomem();
	for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
		if ((varying >> shift) % DIGITS == 0)
			continue;
		uint32_t next[DIGITS + 1] = { 0 };
		td_vec_each(entry, rows)
			next[digit(entry, shift) + 1]++;
		for (size_t i = 1; i < DIGITS; i++)
			next[i] += next[i - 1];
		td_vec_each(entry, rows)
			spare[next[digit(entry, shift)]++] = *entry;
		struct td_keyed *sorted = spare;
		spare = rows->at;
		rows->at = sorted;
	}
	return NULL;
}

struct td_error *td_key_sort(td_keyed_rows *rows)
{
	if (is_sorted(rows->at, rows->count))
		return NULL;
	TD_TRY(group_by_first_part(rows));
	for (size_t start = 0, end; start < rows->count; start = end) {
		struct td_keyed *group = &rows->at[start];
		for (end = start + 1; end < rows->count && rows->at[end].key.part[0] == group->key.part[0];)
			end++;
		if (!is_sorted(group, end - start))
			qsort(group, end - start, sizeof(*group), compare_entries);
	}
	return NULL;
}

#include "store/bulk/key_sort.h"

enum {
	DIGIT_BITS = 11,
	DIGITS = 1 << DIGIT_BITS,
};

static bool is_sorted(const struct td_keyed *first, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (td_key_before(&first[i].key, &first[i - 1].key))
			return false;
	return true;
}

/* Only the rows where two halves overlap are moved, and in rows that come nearly in order those are few. */
static void merge_sort(struct td_keyed *rows, size_t count, struct td_keyed *spare)
{
	if (count < 2)
		return;
	size_t half = count / 2;
	merge_sort(rows, half, spare);
	merge_sort(rows + half, count - half, spare);
	size_t settled = half;
	while (settled && td_key_before(&rows[half].key, &rows[settled - 1].key))
		settled--;
	const struct td_keyed *left = spare, *left_end = spare + (half - settled), *right = rows + half;
	for (size_t i = settled; i < half; i++)
		spare[i - settled] = rows[i];
	for (struct td_keyed *to = rows + settled; left < left_end; to++)
		*to = right < rows + count && td_key_before(&right->key, &left->key) ? *right++ : *left++;
}

static size_t digit(const struct td_keyed *entry, unsigned shift)
{
	return (((uint64_t)entry->key.part[0] ^ UINT64_C(1) << 63) >> shift) % DIGITS;
}

/* A stable radix sort on the key's first part, over just the digits that vary. */
static void group_by_first_part(td_keyed_rows *rows, struct td_keyed **spare)
{
	uint64_t varying = 0;
	td_vec_each(entry, rows)
		varying |= entry->key.part[0] ^ rows->at[0].key.part[0];
	for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
		if ((varying >> shift) % DIGITS == 0)
			continue;
		uint32_t next[DIGITS + 1] = { 0 };
		td_vec_each(entry, rows)
			next[digit(entry, shift) + 1]++;
		for (size_t i = 1; i < DIGITS; i++)
			next[i] += next[i - 1];
		td_vec_each(entry, rows)
			(*spare)[next[digit(entry, shift)]++] = *entry;
		struct td_keyed *sorted = *spare;
		*spare = rows->at;
		rows->at = sorted;
	}
}

struct td_error *td_key_sort(td_keyed_rows *rows)
{
	if (is_sorted(rows->at, rows->count))
		return NULL;
	td_scoped(free) struct td_keyed *spare = TD_NEED(malloc(rows->capacity * sizeof(*spare)));
	group_by_first_part(rows, &spare);
	for (size_t start = 0, end; start < rows->count; start = end) {
		struct td_keyed *group = &rows->at[start];
		for (end = start + 1; end < rows->count && rows->at[end].key.part[0] == group->key.part[0];)
			end++;
		if (!is_sorted(group, end - start))
			merge_sort(group, end - start, spare);
	}
	return NULL;
}

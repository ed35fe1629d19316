#include "base/arena.h"
#include "base/ranges.h"
#include "base/text.h"
#include "base/times.h"
#include "support/check.h"

#include <string.h>

Test(base, map_agrees_with_an_array)
{
	static char present[500];
	td_scoped(map) struct td_map map = { 0 };
	uint64_t seed = 1;
	for (int step = 0; step < 20000; step++) {
		size_t key = next_random(&seed) % sizeof(present);
		void *expected = present[key] ? &present[key] : NULL;
		cr_assert_eq(td_map_get(&map, key << 40), expected);
		present[key] = (char)(next_random(&seed) % 2);
		if (present[key])
			assert_ok(td_map_put(&map, key << 40, &present[key]));
		else
			cr_assert_eq(td_map_remove(&map, key << 40), expected);
	}
}

Test(base, blocks_have_the_same_hashes_at_once_as_alone)
{
	uint64_t blocks[TD_HASHED_AT_ONCE][50], hashes[TD_HASHED_AT_ONCE], seed = 1;
	for (size_t i = 0; i < TD_HASHED_AT_ONCE; i++)
		for (size_t word = 0; word < td_countof(*blocks); word++)
			blocks[i][word] = next_random(&seed);
	td_hash_blocks(blocks, sizeof(*blocks), hashes);
	for (size_t i = 0; i < TD_HASHED_AT_ONCE; i++)
		cr_assert_eq(hashes[i], td_hash_bytes(blocks[i], sizeof(*blocks)));
}

Test(base, equal_strings_share_an_address)
{
	td_scoped(strings) struct td_strings strings = { 0 };
	const struct td_string *first = td_strings_add(&strings, "ab", 2);
	cr_assert_eq(td_strings_add(&strings, "ab\0", 3)->id, 1);
	cr_assert_eq(td_strings_add(&strings, "abc", 2), first);
	cr_assert_null(td_strings_find(&strings, "a", 1));
}

Test(base, stored_text_is_utf8_and_gives_its_bytes_back)
{
	static const char *const cases[][2] = {
		{ "caf\xc3\xa9\t\\n", "caf\xc3\xa9\t\\n" },
		{ "bad\xff", "bad\\xff" },
		{ "cut\xe6", "cut\\xe6" },
		{ "\\x41", "\\x5cx41" },
		{ "\xc0\x80", "\\xc0\\x80" },
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" },
		{ "\\\xff", "\\\\xff" },
	};
	for (size_t i = 0; i < td_countof(cases); i++) {
		td_scoped(buf) struct td_buf stored = { 0 };
		td_scoped(buf) struct td_buf restored = { 0 };
		td_text_store(&stored, cases[i][0], strlen(cases[i][0]));
		cr_assert_str_eq(stored.data, cases[i][1]);
		td_text_restore(&restored, stored.data, stored.size);
		cr_assert_str_eq(restored.data, cases[i][0]);
	}
}

Test(base, durations_have_three_digits)
{
	static const struct {
		int64_t ns;
		const char *text;
	} cases[] = {
		{ 999, "999 ns" },	 { 1000, "1.00 us" },	      { 12345, "12.3 us" },
		{ 999499, "999 us" },	 { 999500, "1.00 ms" },	      { -1050000, "-1.05 ms" },
		{ 100000000, "100 ms" }, { 7200000000000, "7200 s" },
	};
	for (size_t i = 0; i < td_countof(cases); i++) {
		struct td_short_text got = td_duration_text(cases[i].ns, false);
		cr_assert_str_eq(got.text, cases[i].text);
	}
}

Test(base, times_keep_every_nanosecond)
{
	struct td_moment moment;
	assert_ok(td_moment_parse("1798167145.148280604", false, &moment));
	cr_assert_eq(td_moment_resolve(moment, 0, 0), 1798167145148280604);
	assert_ok(td_moment_parse("-20ms", false, &moment));
	cr_assert_eq(td_moment_resolve(moment, 0, 50000000), 30000000);
	assert_ok(td_moment_parse("+1.5s", false, &moment));
	cr_assert_eq(td_moment_resolve(moment, 7, 0), 1500000007);
	assert_fails(td_moment_parse("+1.5s", true, &moment), TD_E_INVALID, "ticks");
	assert_fails(td_moment_parse("1,5", false, &moment), TD_E_INVALID, "not a time");
	assert_fails(td_moment_parse("99999999999", false, &moment), TD_E_INVALID, "not a time");
	int64_t ns;
	assert_fails(td_duration_parse("200", &ns), TD_E_INVALID, "not a duration");
}

Test(base, lists_take_numbers_and_ranges)
{
	td_scoped(vec) td_ranges ranges = { 0 };
	assert_ok(td_ranges_parse("1, 4-7", "CPUs", &ranges));
	cr_assert(td_ranges_hold(&ranges, 1) && td_ranges_hold(&ranges, 7) && !td_ranges_hold(&ranges, 3));
	assert_fails(td_ranges_parse("1,", "CPUs", &ranges), TD_E_INVALID, "list of CPUs");
	assert_fails(td_ranges_parse("7-4", "CPUs", &ranges), TD_E_INVALID, "list of CPUs");
}

#include "format/bprint.h"
#include "support/check.h"

static bool name_function(void *context, uint64_t addr, bool with_offset, struct td_buf *out)
{
	(void)context;
	if (addr == 0x1004)
		td_buf_puts(out, with_offset ? "schedule+0x4" : "schedule");
	return addr == 0x1004;
}

static void check(unsigned long_size, bool big_endian, const char *format, const char *arguments, size_t size,
		  const char *expected)
{
	td_scoped(buf) struct td_buf text = { 0 };
	td_bprint_format(&text, format, (struct td_bytes){ (const uint8_t *)arguments, size },
			 (struct td_abi){ long_size, big_endian },
			 (struct td_function_namer){ name_function });
	cr_expect_str_eq(td_buf_text(&text), expected);
}

#define PACKED(bytes) bytes, sizeof(bytes) - 1

Test(bprint, flags_and_widths_do_not_shift_later_arguments)
{
	check(8, false, "%-4d|%+d|%05d|%#x|%.3u|%*d|100%%",
	      PACKED("\7\0\0\0\7\0\0\0\xf9\xff\xff\xff\xff\0\0\0\7\0\0\0\3\0\0\0\7\0\0\0"),
	      "7   |+7|-0007|0xff|007|  7|100%");
}

Test(bprint, arguments_are_aligned_to_at_most_four)
{
	check(8, false, "%c%hd %5.2s %llx", PACKED("A.\xfe\xffxyzzy\0..\1\0\0\0\2\0\0\0"),
	      "A-2    xy 200000001");
}

Test(bprint, a_long_is_the_kernels)
{
	check(4, true, "%ld %zu %p", PACKED("\xff\xff\xff\xff\0\0\0\2\xc0\0\0\1"), "-1 2 0xc0000001");
}

Test(bprint, pointers_are_named_or_were_printed_by_the_kernel)
{
	check(4, false, "%pS %ps %pI4, %pM",
	      PACKED("\4\x10\0\0\4\x20\0\0"
		     "10.0.0.1\0...\x80\0\0\xc0"),
	      "schedule+0x4 0x2004 10.0.0.1, 0xc0000080");
}

Test(bprint, what_is_missing_or_unknown_is_shown)
{
	check(8, false, "%d %s %d %f %d", PACKED("\1\0\0\0no end"), "1 ? ? %f %d");
}

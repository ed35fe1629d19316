#include "base/decode.h"
#include "base/scope.h"

#include <criterion/criterion.h>

#define BYTES(literal) literal, sizeof(literal) - 1

static void expect_text(const char *bytes, size_t size, const char *expected)
{
	td_scoped(buf) struct td_buf text = { 0 };
	cr_assert_null(td_decode(bytes, size, &text));
	cr_expect_str_eq(td_buf_text(&text), expected);
}

Test(decode, wide_characters_become_utf8)
{
	expect_text(BYTES("\xff\xfen\0\xe9\0\n\0"), "né\n");
	expect_text(BYTES("\xfe\xff\0n\0\xe9\0\n"), "né\n");
	expect_text(BYTES("\xff\xfe\0\0n\0\0\0\xe9\0\0\0"), "né");
	expect_text(BYTES("w\0i\0t\0h\0 \0n\0o\0 \0m\0\xe5\0r\0k\0"), "with no mårk");
}

Test(decode, other_bytes_stay_but_for_marks)
{
	expect_text(BYTES(""), "");
	expect_text(BYTES("\xef\xbb\xbfone\r\n\xef\xbb\xbftwo"), "one\r\ntwo");
	expect_text(BYTES("cut \xc3 whole \xc3\xa9"), "cut \xc3 whole é");
	expect_text(BYTES("\xe9\xe9"), "\xe9\xe9");
}

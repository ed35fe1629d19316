#include "render/characters.h"

#include "base/scope.h"
#include "base/text.h"

#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unicode/utf8.h>
#include <wchar.h>

static locale_t neutral_locale;

static void make_neutral_locale(void)
{
	neutral_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	if (!neutral_locale)
		neutral_locale = newlocale(LC_CTYPE_MASK, "C", NULL);
}

/* Gives the thread's locale, for the caller to go back to. */
static locale_t use_neutral_locale(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, make_neutral_locale);
	return uselocale(neutral_locale);
}

struct td_character td_character_at(const char *text, size_t size)
{
	int32_t length = 0, most = (int32_t)td_min(size, U8_MAX_LENGTH), code;
	U8_NEXT(text, length, most, code);
	return code < 0 ? (struct td_character){ TD_NOT_A_CHARACTER, text, 1 }
			: (struct td_character){ code, text, length };
}

static size_t character_width(uint32_t code)
{
	if (code < 0x80)
		return 1;
	locale_t callers = use_neutral_locale();
	int width = wcwidth((wchar_t)code);
	uselocale(callers);
	return width < 0 ? 1 : width;
}

size_t td_text_width(const char *text, size_t size)
{
	size_t width = 0;
	for (size_t at = 0; at < size;) {
		struct td_character c = td_character_at(text + at, size - at);
		width += character_width(c.code);
		at += c.size;
	}
	return width;
}

void td_put_numbers(struct td_buf *out, const char *format, ...)
{
	locale_t callers = use_neutral_locale();
	va_list args;
	va_start(args, format);
	td_buf_vprintf(out, format, args);
	va_end(args);
	uselocale(callers);
}

void td_put_real(struct td_buf *out, double real)
{
	locale_t callers = use_neutral_locale();
	char digits[32];
	for (int precision = 15; precision <= 17; precision++) {
		snprintf(digits, sizeof(digits), "%.*g", precision, real);
		if (strtod(digits, NULL) == real)
			break;
	}
	uselocale(callers);
	td_buf_puts(out, digits);
	if (isfinite(real) && !strpbrk(digits, ".e"))
		td_buf_puts(out, ".0");
}

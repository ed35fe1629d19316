#include "base/text.h"

#include "base/scope.h"
#include "base/value.h"

#include <ctype.h>
#include <stdlib.h>
#include <unicode/utf8.h>

size_t td_utf8_length(const void *bytes, size_t size)
{
	int32_t length = 0, most = (int32_t)td_min(size, U8_MAX_LENGTH), code;
	U8_NEXT((const uint8_t *)bytes, length, most, code);
	return code < 0 ? 0 : length;
}

/* How many bytes from the start are stored as they are. */
static size_t plain_prefix(const uint8_t *bytes, size_t size)
{
	size_t at = 0;
	while (at < size && bytes[at]) {
		if (bytes[at] == '\\' && at + 1 < size && bytes[at + 1] == 'x')
			break;
		size_t length = bytes[at] < 0x80 ? 1 : td_utf8_length(bytes + at, size - at);
		if (!length)
			break;
		at += length;
	}
	return at;
}

bool td_text_is_plain(const void *bytes, size_t size)
{
	return plain_prefix(bytes, size) == size;
}

void td_text_store(struct td_buf *out, const void *bytes, size_t size)
{
	const uint8_t *in = bytes;
	for (size_t at = 0; at < size;) {
		size_t plain = plain_prefix(in + at, size - at);
		td_buf_add(out, in + at, plain);
		at += plain;
		if (at < size)
			td_buf_printf(out, "\\x%02x", in[at++]);
	}
}

struct td_error *td_text_value(struct td_arena *arena, const char *raw, struct td_value *value)
{
	*value = td_text(raw);
	if (td_text_is_plain(value->text, value->size))
		return NULL;
	td_scoped(buf) struct td_buf text = { 0 };
	td_text_store(&text, raw, value->size);
	*value = td_text(td_arena_copy(arena, text.data, text.size));
	return value->text ? td_buf_check(&text) : td_error_nomem();
}

struct td_error *td_text_keep(struct td_strings *strings, const char **text)
{
	td_scoped(arena) struct td_arena scratch = { 0 };
	struct td_value stored;
	TD_TRY(td_text_value(&scratch, *text, &stored));
	*text = stored.text;
	return td_strings_keep(strings, text);
}

void td_text_restore(struct td_buf *out, const char *text, size_t size)
{
	for (size_t at = 0; at < size; at++) {
		if (size - at >= 4 && text[at] == '\\' && text[at + 1] == 'x' &&
		    isxdigit((unsigned char)text[at + 2]) && isxdigit((unsigned char)text[at + 3])) {
			char digits[] = { text[at + 2], text[at + 3], '\0' };
			td_buf_putc(out, (char)strtoul(digits, NULL, 16));
			at += 3;
		} else {
			td_buf_putc(out, text[at]);
		}
	}
}

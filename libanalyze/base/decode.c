#include "base/decode.h"

#include "base/file.h"
#include "base/scope.h"

#include <td/text.h>
#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>

enum {
	SAMPLE_SIZE = 64,
	BLOCK_SIZE = 8192,
	SURE = 80, // of 100
};

TD_DEFINE_DROP(detector, UCharsetDetector, ucsdet_close)
TD_DEFINE_DROP(converter, UConverter, ucnv_close)

/* *@converter stays NULL unless the characters are wider than a byte. */
static struct td_error *open_converter(const char *start, size_t size, UConverter **converter)
{
	UErrorCode status = U_ZERO_ERROR;
	td_scoped(detector) UCharsetDetector *detector = ucsdet_open(&status);
	ucsdet_setText(detector, start, (int32_t)td_min(size, SAMPLE_SIZE), &status);
	const UCharsetMatch *match = ucsdet_detect(detector, &status);
	const char *name =
		match && ucsdet_getConfidence(match, &status) >= SURE ? ucsdet_getName(match, &status) : "";
	if (td_starts_with(name, "UTF-16") || td_starts_with(name, "UTF-32"))
		*converter = ucnv_open(name, &status);
	return status == U_MEMORY_ALLOCATION_ERROR ? td_error_nomem() : NULL;
}

/* Append @size bytes as UTF-8. A character that is not valid becomes U+FFFD. */
static struct td_error *convert(UConverter *converter, const char *bytes, size_t size, bool is_last,
				struct td_buf *text)
{
	UErrorCode status = U_ZERO_ERROR;
	td_scoped(converter) UConverter *utf8 = ucnv_open("UTF-8", &status);
	size_t room = size + size / 2 + 16;
	if (!td_buf_reserve(text, room))
		return td_error_nomem();
	char *out = text->data + text->size;
	UChar pivot[BLOCK_SIZE], *taken = pivot, *given = pivot;
	ucnv_convertEx(utf8, converter, &out, out + room, &bytes, bytes + size, pivot, &taken, &given,
		       pivot + BLOCK_SIZE, false, is_last, &status);
	*out = '\0';
	text->size = out - text->data;
	return U_FAILURE(status)
		       ? td_error_new(TD_E_CORRUPT, "cannot convert to UTF-8: %s", u_errorName(status))
		       : NULL;
}

static void drop_marks(struct td_buf *text, size_t from)
{
	const size_t mark_size = strlen(TD_BYTE_ORDER_MARK);
	char *to = text->data + from, *end = text->data + text->size;
	for (char *at = to, *mark; at < end; at = mark ? mark + mark_size : end) {
		mark = memmem(at, end - at, TD_BYTE_ORDER_MARK, mark_size);
		memmove(to, at, (mark ?: end) - at);
		to += (mark ?: end) - at;
	}
	td_buf_truncate(text, to - text->data);
}

struct td_error *td_decode(const void *bytes, size_t size, struct td_buf *text)
{
	td_scoped(converter) UConverter *converter = NULL;
	if (size)
		TD_TRY(open_converter(bytes, size, &converter));
	size_t from = text->size;
	if (converter)
		TD_TRY(convert(converter, bytes, size, true, text));
	else if (td_buf_reserve(text, size))
		td_buf_add(text, bytes, size);
	TD_TRY(td_buf_check(text));
	drop_marks(text, from);
	return NULL;
}

struct td_error *td_decode_path(const char *path, size_t limit, struct td_buf *text)
{
	td_scoped(buf) struct td_buf bytes = { 0 };
	TD_TRY(td_file_read(path, limit, &bytes));
	return td_decode(bytes.data, bytes.size, text);
}

struct td_error *td_decode_to_scratch(int fd, int *copy)
{
	char block[BLOCK_SIZE];
	size_t got;
	TD_TRY(td_read_at(fd, block, SAMPLE_SIZE, 0, &got));
	td_scoped(converter) UConverter *converter = NULL;
	TD_TRY(open_converter(block, got, &converter));
	if (!converter)
		return NULL;
	TD_TRY(td_scratch_open(td_temporary_folder(), copy));
	td_scoped(buf) struct td_buf text = { 0 };
	for (uint64_t read_at = 0, write_at = 0; got; read_at += got, write_at += text.size) {
		td_buf_truncate(&text, 0);
		TD_TRY(td_read_at(fd, block, sizeof(block), read_at, &got));
		TD_TRY(convert(converter, block, got, !got, &text));
		TD_TRY(td_write_at(*copy, text.data, text.size, write_at));
	}
	return NULL;
}

struct td_error *td_text_from_bytes(const void *bytes, size_t size, char **text, size_t *text_size)
{
	td_scoped(buf) struct td_buf decoded = { 0 };
	TD_TRY(td_decode(bytes, size, &decoded));
	*text_size = decoded.size;
	*text = td_take(decoded.data);
	return NULL;
}

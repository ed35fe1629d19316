/* Growing text. All zeros is an empty one. Running out of memory is remembered: check once, at the end. */
#pragma once

#include "base/error.h"

#include <stdarg.h>

struct td_buf {
	char *data; // ends in NUL once anything was added
	size_t size, capacity;
	bool failed;
};

/** Make room for @more bytes after the text, and a NUL. */
bool td_buf_reserve(struct td_buf *buf, size_t more);
void td_buf_add(struct td_buf *buf, const void *bytes, size_t size);
void td_buf_puts(struct td_buf *buf, const char *text);
void td_buf_putc(struct td_buf *buf, char c);
void td_buf_printf(struct td_buf *buf, const char *format, ...) TD_PRINTF(2, 3);
void td_buf_vprintf(struct td_buf *buf, const char *format, va_list args) TD_PRINTF(2, 0);
/** Shorten the text to @size bytes. */
void td_buf_truncate(struct td_buf *buf, size_t size);
void td_buf_free(struct td_buf *buf);
#define td_drop_buf td_buf_free

/** Never NULL. */
static inline const char *td_buf_text(const struct td_buf *buf)
{
	return buf->data ? buf->data : "";
}

static inline struct td_error *td_buf_check(const struct td_buf *buf)
{
	return buf->failed ? td_error_nomem() : NULL;
}

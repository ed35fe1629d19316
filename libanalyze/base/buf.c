#include "base/buf.h"

#include "base/scope.h"

#include <string.h>

bool td_buf_reserve(struct td_buf *buf, size_t more)
{
	if (more < buf->capacity - buf->size)
		return true;
	size_t capacity = td_max(buf->capacity * 2, buf->size + more + 64);
	char *data = more < SIZE_MAX / 4 ? realloc(buf->data, capacity) : NULL;
	if (!data) {
		buf->failed = true;
		return false;
	}
	data[buf->size] = '\0';
	buf->data = data;
	buf->capacity = capacity;
	return true;
}

void td_buf_add(struct td_buf *buf, const void *bytes, size_t size)
{
	if (!size || !td_buf_reserve(buf, size))
		return;
	memcpy(buf->data + buf->size, bytes, size);
	buf->size += size;
	buf->data[buf->size] = '\0';
}

void td_buf_puts(struct td_buf *buf, const char *text)
{
	td_buf_add(buf, text, strlen(text));
}

void td_buf_putc(struct td_buf *buf, char c)
{
	td_buf_add(buf, &c, 1);
}

void td_buf_vprintf(struct td_buf *buf, const char *format, va_list args)
{
	for (size_t need = 0; td_buf_reserve(buf, need);) {
		va_list copy;
		va_copy(copy, args);
		size_t room = buf->capacity - buf->size;
		int written = vsnprintf(buf->data + buf->size, room, format, copy);
		va_end(copy);
		if (written >= 0 && (size_t)written < room) {
			buf->size += written;
			return;
		}
		buf->data[buf->size] = '\0';
		need = written < 0 ? SIZE_MAX : (size_t)written;
	}
}

void td_buf_printf(struct td_buf *buf, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	td_buf_vprintf(buf, format, args);
	va_end(args);
}

void td_buf_truncate(struct td_buf *buf, size_t size)
{
	if (size < buf->size) {
		buf->size = size;
		buf->data[size] = '\0';
	}
}

void td_buf_free(struct td_buf *buf)
{
	free(buf->data);
	*buf = (struct td_buf){ 0 };
}

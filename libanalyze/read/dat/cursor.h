/*
 * The one way to a trace.dat file's metadata: a position in the file, or in memory, that checks every read.
 * The first failure is remembered, and later reads give zeros and empty text. Check before acting on a value.
 */
#pragma once

#include "base/buf.h"
#include "format/event.h"

struct td_cursor {
	const char *what; // for messages: "the event formats"
	bool big_endian;
	uint64_t at, end; // offsets in the file, or in the memory
	int fd; // -1 for memory
	struct td_bytes window; // the bytes from window_at on
	uint64_t window_at;
	struct td_buf owned;
	struct td_error *error;
};

struct td_cursor td_cursor_in_file(int fd, uint64_t at, uint64_t end, bool big_endian, const char *what);
struct td_cursor td_cursor_in_memory(struct td_bytes bytes, bool big_endian, const char *what);
void td_cursor_free(struct td_cursor *cursor);
#define td_drop_cursor td_cursor_free

/** The next @size bytes, which last until the next read. */
struct td_bytes td_cursor_take(struct td_cursor *cursor, uint64_t size);
void td_cursor_skip(struct td_cursor *cursor, uint64_t size);
/** An unsigned number of 1, 2, 4 or 8 bytes. */
uint64_t td_cursor_number(struct td_cursor *cursor, unsigned size);
/** Bytes that follow their own length, itself of @length_size bytes. */
struct td_bytes td_cursor_sized(struct td_cursor *cursor, unsigned length_size);
/** Text that ends in NUL, and lasts until the next read. */
const char *td_cursor_string(struct td_cursor *cursor);
/** Hand over the first failure, if any. The cursor is then at its end. */
struct td_error *td_cursor_check(struct td_cursor *cursor);

static inline uint64_t td_cursor_left(const struct td_cursor *cursor)
{
	return cursor->end - cursor->at;
}

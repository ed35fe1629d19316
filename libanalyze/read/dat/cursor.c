#include "read/dat/cursor.h"

#include "base/file.h"
#include "base/scope.h"
#include "format/limits.h"

#include <inttypes.h>

enum {
	READ_AHEAD = 16 << 10,
};

static const uint8_t nothing[8];

struct td_cursor td_cursor_in_file(int fd, uint64_t at, uint64_t end, bool big_endian, const char *what)
{
	return (struct td_cursor){ what, big_endian, td_min(at, end), end, fd };
}

struct td_cursor td_cursor_in_memory(struct td_bytes bytes, bool big_endian, const char *what)
{
	return (struct td_cursor){ what, big_endian, 0, bytes.size, -1, bytes };
}

void td_cursor_free(struct td_cursor *cursor)
{
	td_buf_free(&cursor->owned);
	td_error_free(td_take(cursor->error));
}

static void fail(struct td_cursor *cursor, struct td_error *error)
{
	if (cursor->error)
		td_error_free(error);
	else
		cursor->error = error;
	cursor->at = cursor->end;
}

static bool has_left(struct td_cursor *cursor, uint64_t size)
{
	if (!cursor->error && size > td_cursor_left(cursor))
		fail(cursor, td_error_new(TD_E_CORRUPT,
					  "cut short or damaged in %s: %" PRIu64
					  " bytes are needed, and %" PRIu64 " are left",
					  cursor->what, size, td_cursor_left(cursor)));
	return !cursor->error;
}

static struct td_error *move_window(struct td_cursor *cursor, uint64_t size)
{
	if (size > TD_MAX_SECTION_SIZE)
		return td_error_new(TD_E_LIMIT, "a part of %s is larger than the limit of %d MiB",
				    cursor->what, TD_MAX_SECTION_SIZE >> 20);
	size_t wanted = td_min(td_max(size, READ_AHEAD), td_cursor_left(cursor)), got;
	if (!td_buf_reserve(&cursor->owned, wanted))
		return td_error_nomem();
	TD_TRY(td_read_at(cursor->fd, cursor->owned.data, wanted, cursor->at, &got));
	cursor->window = (struct td_bytes){ (const uint8_t *)cursor->owned.data, got };
	cursor->window_at = cursor->at;
	return got < size ? td_error_new(TD_E_IO, "the file shrank while it was read") : NULL;
}

static const uint8_t *peek(struct td_cursor *cursor, uint64_t size)
{
	if (!has_left(cursor, size))
		return NULL;
	if (!size)
		return nothing;
	if (cursor->at - cursor->window_at + size > cursor->window.size) {
		struct td_error *error = move_window(cursor, size);
		if (error) {
			fail(cursor, error);
			return NULL;
		}
	}
	return cursor->window.data + (cursor->at - cursor->window_at);
}

struct td_bytes td_cursor_take(struct td_cursor *cursor, uint64_t size)
{
	const uint8_t *data = peek(cursor, size);
	if (!data)
		return (struct td_bytes){ nothing, 0 };
	cursor->at += size;
	return (struct td_bytes){ data, size };
}

void td_cursor_skip(struct td_cursor *cursor, uint64_t size)
{
	if (has_left(cursor, size))
		cursor->at += size;
}

uint64_t td_cursor_number(struct td_cursor *cursor, unsigned size)
{
	return td_load(td_cursor_take(cursor, size).data, size, cursor->big_endian);
}

struct td_bytes td_cursor_sized(struct td_cursor *cursor, unsigned length_size)
{
	return td_cursor_take(cursor, td_cursor_number(cursor, length_size));
}

const char *td_cursor_string(struct td_cursor *cursor)
{
	size_t room = td_min(td_cursor_left(cursor), TD_MAX_NAME);
	const uint8_t *text = peek(cursor, room);
	size_t size = text ? strnlen((const char *)text, room) : 0;
	if (size == TD_MAX_NAME)
		fail(cursor, td_error_new(TD_E_CORRUPT, "a name in %s is longer than the limit of %d bytes",
					  cursor->what, TD_MAX_NAME - 1));
	return (const char *)td_cursor_take(cursor, size + 1).data;
}

struct td_error *td_cursor_check(struct td_cursor *cursor)
{
	return td_take(cursor->error);
}

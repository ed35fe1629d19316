/*
 * The one place where a file's bytes become text. ICU tells the encoding, and converts UTF-16 and UTF-32 to
 * UTF-8. Other bytes stay as they are: a name that the kernel cut within a character must not change the
 * rest.
 */
#pragma once

#include "base/buf.h"

/** Files that were joined have one at the start of each part. */
#define TD_BYTE_ORDER_MARK "\ufeff"

/** Append the text of @bytes, which are a file or its start, without byte-order marks. Line ends stay. */
struct td_error *td_decode(const void *bytes, size_t size, struct td_buf *text);
/** The same for the file at @path, as td_file_read() reads it. */
struct td_error *td_decode_path(const char *path, size_t limit, struct td_buf *text);
/** For a file of any size: set *@copy to a scratch file in UTF-8, or leave it if @fd needs no converting. */
struct td_error *td_decode_to_scratch(int fd, int *copy);

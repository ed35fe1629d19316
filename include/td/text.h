/* A file's bytes as text, however it was saved. */
#ifndef TD_TEXT_H
#define TD_TEXT_H

#include <td/base.h>

/**
 * Convert UTF-16 or UTF-32 to UTF-8, and drop byte-order marks. Other bytes and line ends stay as they are.
 * *@text ends in NUL, and is the caller's to free().
 */
TD_API struct td_error *td_text_from_bytes(const void *bytes, size_t size, char **text, size_t *text_size);

#endif

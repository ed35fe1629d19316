/* The plain bytes of a whole file that is packed with zstd or gzip. */
#pragma once

#include "base/error.h"
#include "base/scope.h"

struct td_unpacker;

/** *@unpacker is NULL if the regular file @fd, which stays the caller's, is not packed. */
struct td_error *td_unpacker_new(int fd, struct td_unpacker **unpacker);
/** The next @size bytes. *@got is less only at the end, or where damage stops the unpacking. */
struct td_error *td_unpacker_read(struct td_unpacker *unpacker, void *bytes, size_t size, size_t *got);
/** Why the bytes ended early, or NULL. */
const char *td_unpacker_damage(const struct td_unpacker *unpacker);
void td_unpacker_free(struct td_unpacker *unpacker);
TD_DEFINE_DROP(unpacker, struct td_unpacker, td_unpacker_free)

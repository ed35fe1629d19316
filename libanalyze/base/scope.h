/* Resources that name their release where they are declared, and the smallest helpers. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <td/base.h>
#include <unistd.h>

/** td_scoped(free) char *text = NULL; Always initialise the variable, and do not goto past it. */
#define td_scoped(kind) __attribute__((cleanup(td_drop_##kind), unused))

/** Make td_scoped(@kind) call @release, which must accept NULL, on a pointer to @type. */
#define TD_DEFINE_DROP(kind, type, release)                                             \
	__attribute__((unused)) static inline void td_drop_##kind(typeof(type) **owner) \
	{                                                                               \
		release(*owner);                                                        \
	}

/** Hand a scoped pointer on: gives its value and leaves NULL behind. */
#define td_take(pointer)                           \
	({                                         \
		typeof(pointer) taken = (pointer); \
		(pointer) = NULL;                  \
		taken;                             \
	})

static inline void td_drop_free(void *owner)
{
	free(*(void **)owner);
}

static inline void td_drop_fd(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void td_drop_file(FILE **file)
{
	if (*file)
		fclose(*file);
}

TD_DEFINE_DROP(error, struct td_error, td_error_free)

#define td_countof(array) (sizeof(array) / sizeof((array)[0]))
/* These evaluate their arguments twice. */
#define td_min(a, b) ((a) < (b) ? (a) : (b))
#define td_max(a, b) ((a) > (b) ? (a) : (b))
#define td_compare(a, b) (((a) > (b)) - ((a) < (b)))

static inline bool td_starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

#define td_likely(condition) __builtin_expect(!!(condition), 1)
#define td_unlikely(condition) __builtin_expect(!!(condition), 0)

/** memcpy() for sizes that are mostly below 64, where two overlapping moves cost less than a call. */
static inline void td_copy_short(void *target, const void *source, size_t size)
{
	char *to = target;
	const char *from = source;
	if (size >= 32) {
		if (td_unlikely(size > 64))
			memcpy(to + 32, from + 32, size - 64);
		memcpy(to, from, 32);
		memcpy(to + size - 32, from + size - 32, 32);
	} else if (size >= 16) {
		memcpy(to, from, 16);
		memcpy(to + size - 16, from + size - 16, 16);
	} else if (size >= 8) {
		memcpy(to, from, 8);
		memcpy(to + size - 8, from + size - 8, 8);
	} else if (size >= 4) {
		memcpy(to, from, 4);
		memcpy(to + size - 4, from + size - 4, 4);
	} else if (size) {
		to[0] = from[0];
		to[size / 2] = from[size / 2];
		to[size - 1] = from[size - 1];
	}
}

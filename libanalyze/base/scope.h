/* Resources that name their release where they are declared, and the smallest helpers. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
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

#define td_likely(condition) __builtin_expect(!!(condition), 1)
#define td_unlikely(condition) __builtin_expect(!!(condition), 0)

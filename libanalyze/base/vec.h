/* A typed, growing array. All zeros is an empty one. */
#pragma once

#include "base/error.h"
#include "base/scope.h"

#define TD_VEC(type)                    \
	struct {                        \
		typeof(type) *at;       \
		size_t count, capacity; \
	}

/** Make room for @total items. Room that is added is zeroed. */
#define td_vec_reserve(vec, total)          \
	((size_t)(total) <= (vec)->capacity \
		 ? NULL                     \
		 : td_vec_grow(&(vec)->at, &(vec)->capacity, (total), sizeof(*(vec)->at)))

/** Append an item; gives NULL or an error. */
#define td_vec_push(vec, ...)                                                        \
	({                                                                           \
		struct td_error *push_error = td_vec_reserve(vec, (vec)->count + 1); \
		if (!push_error) {                                                   \
			(vec)->at[(vec)->count] = (__VA_ARGS__);                     \
			(vec)->count++;                                              \
		}                                                                    \
		push_error;                                                          \
	})

/** Grow to at least @total items, for a vector that is indexed by id and never shrinks. */
#define td_vec_extend(vec, total)                                               \
	({                                                                      \
		size_t extend_to = (total);                                     \
		struct td_error *extend_error = td_vec_reserve(vec, extend_to); \
		if (!extend_error && (vec)->count < extend_to)                  \
			(vec)->count = extend_to;                               \
		extend_error;                                                   \
	})

// NOLINTBEGIN(bugprone-macro-parentheses): @item is declared here
#define td_vec_each(item, vec) \
	for (typeof(*(vec)->at) *item = (vec)->at; item && item < (vec)->at + (vec)->count; item++)

/** Drop each @item for which @condition is false. It may look at the item before, which is still in place. */
#define td_vec_keep(item, vec, condition)                        \
	do {                                                     \
		size_t kept_count = 0;                           \
		td_vec_each(item, vec)                           \
			if (condition)                           \
				(vec)->at[kept_count++] = *item; \
		(vec)->count = kept_count;                       \
	} while (0)

/** The index of the first @item that is not @before, in a vector where all that are come first. */
#define td_vec_bisect(item, vec, before)                                                    \
	({                                                                                  \
		size_t bisect_low = 0, bisect_high = (vec)->count;                          \
		while (bisect_low < bisect_high) {                                          \
			size_t bisect_middle = bisect_low + (bisect_high - bisect_low) / 2; \
			const typeof(*(vec)->at) *item = &(vec)->at[bisect_middle];         \
			if (before)                                                         \
				bisect_low = bisect_middle + 1;                             \
			else                                                                \
				bisect_high = bisect_middle;                                \
		}                                                                           \
		bisect_low;                                                                 \
	})
// NOLINTEND(bugprone-macro-parentheses)

/** Define @name for td_vec_sort(). The expression after @type orders the items at the pointers a and b. */
#define TD_DEFINE_ORDER(name, type, ...)                     \
	static int name(const void *left, const void *right) \
	{                                                    \
		const typeof(type) *a = left, *b = right;    \
		return __VA_ARGS__;                          \
	}                                                    \
	_Static_assert(1, "for the semicolon")

#define td_vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->at, (vec)->count, sizeof(*(vec)->at), compare) : (void)0)

#define td_vec_free(vec) (free((vec)->at), (vec)->at = NULL, (void)((vec)->count = (vec)->capacity = 0))

/* td_scoped(vec): the items pointer is a vector's first member. */
#define td_drop_vec td_drop_free

struct td_error *td_vec_grow(void *items, size_t *capacity, size_t total, size_t item_size);

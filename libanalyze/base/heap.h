/*
 * A binary heap in a TD_VEC, with its least item first.
 *
 *	TD_DEFINE_HEAP(runs, struct run *, is_before)
 *
 * defines the functions below for a bool is_before(const void *context, const TYPE *a, const TYPE *b).
 * A macro defines them so that the comparison is inlined, since merges spend most of their time here.
 */
#pragma once

#include "base/vec.h"

// NOLINTBEGIN(bugprone-macro-parentheses): @type is a type
#define TD_DEFINE_HEAP(name, type, is_before)                                                       \
	/* Put @moved in the place of item @at, or as far below as it belongs. */                   \
	__attribute__((unused)) static inline void name##_sift(const void *context, type *heap,     \
							       size_t count, size_t at, type moved) \
	{                                                                                           \
		for (size_t child; (child = 2 * at + 1) < count; at = child) {                      \
			if (child + 1 < count)                                                      \
				child += is_before(context, &heap[child + 1], &heap[child]);        \
			if (!is_before(context, &heap[child], &moved))                              \
				break;                                                              \
			heap[at] = heap[child];                                                     \
		}                                                                                   \
		heap[at] = moved;                                                                   \
	}                                                                                           \
	/* Make a heap of items that are in any order. */                                           \
	__attribute__((unused)) static inline void name##_order(const void *context, type *heap,    \
								size_t count)                       \
	{                                                                                           \
		for (size_t at = count / 2; at-- > 0;)                                              \
			name##_sift(context, heap, count, at, heap[at]);                            \
	}                                                                                           \
	/* Drop the first item. */                                                                  \
	__attribute__((unused)) static inline void name##_pop(const void *context, type *heap,      \
							      size_t *count)                        \
	{                                                                                           \
		if (--*count)                                                                       \
			name##_sift(context, heap, *count, 0, heap[*count]);                        \
	}
// NOLINTEND(bugprone-macro-parentheses)

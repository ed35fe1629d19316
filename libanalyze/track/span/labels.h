/* Labels: the names of spans. Each lasts until the trackers are freed, and equal ones have one address. */
#pragma once

#include "track/tracker.h"

/** Names by number or address, since making one is slow. All zeros is empty. */
typedef struct td_map td_label_cache;

struct td_error *td_label_from_bytes(struct td_tracker *tracker, const void *bytes, size_t size,
				     const struct td_string **name);
struct td_error *td_label_printf(struct td_tracker *tracker, const struct td_string **name,
				 const char *format, ...) TD_PRINTF(3, 4);

/** The kernel function that holds @addr of an event in @buffer, or the address in hex. */
struct td_error *td_label_of_address(struct td_tracker *tracker, td_label_cache *cache, unsigned buffer,
				     uint64_t addr, const struct td_string **name);
/** Likewise for the visit's @field, which in a text trace is the name itself. NULL if it lacks the field. */
struct td_error *td_label_of_function(struct td_tracker *tracker, td_label_cache *cache,
				      const struct td_visit *visit, unsigned field,
				      const struct td_string **name);
/** The text of the visit's @field: a string, or the address of one of the kernel's. NULL if unknown. */
struct td_error *td_label_of_string(struct td_tracker *tracker, const struct td_visit *visit, unsigned field,
				    const struct td_string **name);
/** What the print format of the visit's event calls soft interrupt @vector. */
struct td_error *td_label_of_softirq(struct td_tracker *tracker, td_label_cache *cache,
				     const struct td_visit *visit, int64_t vector,
				     const struct td_string **name);

/*
 * The interrupt tracker's files. interrupts.c pairs entries with exits, noise.c reads the events that come
 * afterwards, and graph_interrupts.c finds interrupts among function calls.
 */
#pragma once

#include "track/span/labels.h"
#include "track/span/nest.h"

enum td_interrupt_origin {
	TD_FROM_SOFTIRQ = 1,
	TD_FROM_HANDLER,
	TD_FROM_VECTOR,
	TD_FROM_IPI,
	TD_FROM_GRAPH, // its number is the depth of the call
};

static inline uint64_t td_interrupt_key(enum td_interrupt_origin source, int64_t number)
{
	return (uint64_t)source << 32 | (uint32_t)number;
}

static inline enum td_interrupt_origin td_interrupt_source(const struct td_open_span *span)
{
	return (enum td_interrupt_origin)(span->key >> 32);
}

struct td_interrupts {
	struct td_span_tracker common;
	td_label_cache softirqs, handlers;
	struct td_map paired; // the names of interrupts whose entry was seen, by their address
	struct td_map functions; // what graph_interrupts.c makes of each, by its name's address
	bool nmi_handlers; // whether nmi_handler was seen
	bool has_entries, has_cokernel; // whether the file describes such events
};

enum {
	TD_RECENT_NOISES = 32,
};

struct td_interrupted_cpu {
	struct td_thread *thread; // that last entered an interrupt here, or NULL
	struct td_noise {
		int64_t start, dur;
	} recent[TD_RECENT_NOISES]; // a ring
	size_t noise_count;
};

struct td_error *td_interrupt_enter(struct td_tracker *tracker, const struct td_visit *visit, uint64_t key,
				    const struct td_string *name);
/** Does nothing unless an interrupt with @key is open. */
struct td_error *td_interrupt_exit(struct td_tracker *tracker, const struct td_visit *visit, uint64_t key,
				   int64_t value);

/** The function tracker tells the interrupt @tracker of each call and each return. */
struct td_error *td_graph_interrupt_enter(struct td_tracker *tracker, const struct td_visit *visit,
					  const struct td_string *function, int32_t depth);
struct td_error *td_graph_interrupt_return(struct td_tracker *tracker, const struct td_visit *visit,
					   int32_t depth);

/** For irq_noise, softirq_noise and nmi_noise, with the fields start, duration, and desc or vector. */
td_handler td_on_noise;
/** With the fields handler, delta_ns and handled. */
td_handler td_on_nmi_handler;

/* The interrupt tracker's two files: one pairs entries with exits, one reads events that come afterwards. */
#pragma once

#include "track/span/labels.h"
#include "track/span/nest.h"

struct td_interrupts {
	struct td_span_tracker common;
	td_label_cache softirqs, handlers;
	struct td_map paired; // the names of interrupts whose entry was seen, by their address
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

/** For irq_noise, softirq_noise and nmi_noise, with the fields start, duration, and desc or vector. */
td_handler td_on_noise;
/** With the fields handler, delta_ns and handled. */
td_handler td_on_nmi_handler;

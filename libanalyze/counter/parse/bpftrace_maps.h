/* What the two forms of bpftrace's output share: the entries of its maps, in the shapes of its JSON. */
#pragma once

#include "counter/parse/parse.h"

enum td_bpftrace_type {
	TD_BPFTRACE_MAP, // a number, a text or a tuple
	TD_BPFTRACE_HIST, // [{"min": 2, "max": 3, "count": 1}], where the outermost buckets lack a bound
	TD_BPFTRACE_STATS, // {"count": 2, "average": 3, "total": 6}
	TD_BPFTRACE_TSERIES, // [{"interval_start": "...", "value": 1}]
	TD_BPFTRACE_TYPE_COUNT,
};

struct td_bpftrace_maps {
	const struct td_counter_file *file;
	struct td_counts *counts;
	json_t *prints; // by map: how often it has been printed
	const char *name; // of the map that is being printed; borrowed
	int64_t reading;
};

/** Free @maps even after an error. */
struct td_error *td_bpftrace_begin(struct td_bpftrace_maps *maps, const struct td_counter_file *file,
				   struct td_counts *counts);
/** The entries that follow are those of another print of the map @name. */
struct td_error *td_bpftrace_begin_print(struct td_bpftrace_maps *maps, const char *name);
/** @key is stored text, or NULL for a map that has no keys. */
struct td_error *td_bpftrace_add(const struct td_bpftrace_maps *maps, enum td_bpftrace_type type,
				 const char *key, json_t *value);
/** Warn, once, that prints may be missing. */
void td_bpftrace_note_loss(const struct td_bpftrace_maps *maps);
/** Refuse a file that had no map. */
struct td_error *td_bpftrace_finish(const struct td_bpftrace_maps *maps);

static inline void td_drop_bpftrace_maps(struct td_bpftrace_maps *maps)
{
	json_decref(maps->prints);
}

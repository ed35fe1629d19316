/* A bundle's BPF programs, attached to its counters, and the maps that they fill. */
#pragma once

#include "record/counters.h"

#include <bpf/libbpf.h>

/** What one of the bundle's events runs, and adds into. */
struct td_bpf_hook {
	struct bpf_object *object; // its own, unless it is that of an earlier event
	const struct bpf_program *program;
	const struct bpf_map *map;
};

/** All zeros is empty. A program stays attached only while its counter is open, in this process. */
typedef TD_VEC(struct td_bpf_hook) td_bpf_hooks;

/** Load the bundle's object, and attach it to each of @counters. Free @hooks even after an error. */
struct td_error *td_bpf_attach(const struct td_counters *counters, td_bpf_hooks *hooks);
void td_bpf_hooks_free(td_bpf_hooks *hooks);

/** Add what the map of the bundle's @event holds now to @counts, as samples with the times of @sample. */
struct td_error *td_bpf_read(const struct td_counters *counters, const td_bpf_hooks *hooks, size_t event,
			     struct td_metric_sample sample, struct td_counts *counts, bool *full);

/** count.bpf.c, compiled. */
extern const unsigned char td_built_in_object[];
extern const size_t td_built_in_object_size;

/* One of the two runs, read once and summed up: its latencies, its CPU time and its events. */
#pragma once

#include "analysis/diff/spread.h"
#include "model/facts.h"
#include "model/samples/event_counts.h"
#include "model/samples/samples.h"

/** The samples of one kind that have one comm, one name, or both. */
struct td_sample_series {
	const struct td_latency_kind *kind;
	const char *comm, *name; // either may be NULL
	bool realtime;
	struct td_spread spread;
};

/** The CPU time of the threads that have one comm. */
struct td_comm_load {
	const char *comm;
	int64_t slices;
	double bins[TD_BINS];
};

/** Things that are found by a text, which is kept in the profile. */
#define TD_KEYED(type)                                                            \
	struct {                                                                  \
		TD_VEC(type) all;                                                 \
		struct td_strings keys; /* the id of a key is its index in all */ \
	}

/** From when a thread's timer was due until the thread ran. */
struct td_timer_wakeup {
	int64_t utid, ts, end;
};

struct td_profile {
	struct td_db *db;
	struct td_scope scope;
	int64_t from, to; // the part of the trace that is in scope
	double length; // of that, and at least 1
	int64_t cut; // samples that were left out
	int64_t worst_wait; // for a CPU, of any thread
	struct td_promptness promptness[TD_REACTIONS];
	TD_VEC(struct td_timer_wakeup) timer_wakeups; // by thread and time; empty unless both runs have them
	TD_KEYED(struct td_sample_series) series;
	TD_KEYED(struct td_comm_load) loads;
	td_event_counts events;
	struct td_strings comms; // that any thread had
	struct td_strings texts;
};

/** Free @profile even after an error. */
struct td_error *td_profile_open(struct td_db *db, const struct td_selection *selection,
				 struct td_profile *profile);
/** @kind is "timer_wakeup". Call it before any other kind is read. */
struct td_error *td_profile_read_timers(struct td_profile *profile, const struct td_latency_kind *kind);
struct td_error *td_profile_read_kind(struct td_profile *profile, const struct td_latency_kind *kind);
/** @runs is the kind "run". */
struct td_error *td_profile_read_loads(struct td_profile *profile, const struct td_latency_kind *runs);
void td_profile_free(struct td_profile *profile);

/** The series of @profile that is @like one of another, or NULL. */
struct td_error *td_profile_series(const struct td_profile *profile, const struct td_sample_series *like,
				   const struct td_sample_series **series);
/** The first time after this one of TD_BINS bins. */
int64_t td_profile_bin_end(const struct td_profile *profile, size_t bin);

/**
 * The name of @sample's series, if its @kind is matched by name. A thread's rests on its timer and its waits
 * for others have nothing in common, and mixed together they would hide a change in either, so the rests are
 * named.
 */
const char *td_diff_name(const struct td_profile *profile, const struct td_latency_kind *kind,
			 const struct td_sample *sample);
/** The name that threads are matched by: the kernel numbers its workers anew in every run. */
const char *td_diff_comm(const char *comm);
/** Whether @sample is compared. An unfinished wait is, so that to starve a thread is no gain. */
bool td_diff_counts(const struct td_latency_kind *kind, const struct td_sample *sample);

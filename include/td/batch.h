/* Reports on many traces, and one database over all of them. docs/batch.md describes the folder. */
#ifndef TD_BATCH_H
#define TD_BATCH_H

#include <td/budget.h>

struct td_batch_options {
	size_t size;
	const char *output; // the batch's folder; it is made if need be

	// The traces. With neither, the folder's last list is used, and keep_settings is implied.
	const char *const *inputs; // files, and folders to search; a NULL follows the last
	const char *list; // a file that names more, one a line or with NULs between; "-" is standard input

	// The settings. A result that was made with others does not count.
	struct td_selection selection;
	const struct td_budgets *budgets; // or NULL
	const char *sysroot; // as in struct td_symbol_options
	bool keep_db, no_reports;
	bool keep_settings; // use the folder's last settings; any that are given must be the same

	int64_t timeout; // for one trace, in nanoseconds; 0 is ten minutes, or that of the kept settings
	unsigned jobs; // traces at a time; 0 is one for each core
	struct td_observer observer; // its warnings name the traces that failed

	const struct td_definitions *definitions; // further kinds of latency, as a setting; or NULL
	bool force; // replace a fleet.db or an index.html that no batch wrote
};

struct td_batch;

/** Find the files, and record them and the settings in the folder. The options' text is copied. */
TD_API struct td_error *td_batch_open(const struct td_batch_options *options, struct td_batch **batch);
/** NULL is fine. */
TD_API void td_batch_close(struct td_batch *batch);

/** A trace that fails is counted here, and is no error. Set the size before a call. */
struct td_batch_summary {
	size_t size;
	int64_t traces;
	int64_t partial, failed; // of the traces
	int64_t exceeded,
		unjudged; // traces that exceed a budget; others that failed, or on which one cannot be judged
	int64_t analysed; // the traces that this call worked on
	int64_t skipped; // files that are not traces
};

/**
 * Bring the results of one of @shards up to date; @shard counts from 0. Each trace is analysed in a forked
 * process, so no other thread may be using this library or SQLite.
 */
TD_API struct td_error *td_batch_run(struct td_batch *batch, unsigned shard, unsigned shards,
				     struct td_batch_summary *summary);
/** Write fleet.db and index.html from the results. A trace that has none is listed as failed. */
TD_API struct td_error *td_batch_merge(struct td_batch *batch, struct td_batch_summary *summary);

struct td_slurm_options {
	size_t size;
	const char *program; // the absolute path of tdbatch on the nodes
	const char *const *arguments; // for sbatch, for both jobs; a NULL follows the last
	unsigned shards; // 0 to go by the number of traces; never more than the cluster allows in an array
	unsigned throttle; // the most shards to run at one time; 0 is no limit
};

/** Set the size before a call. */
struct td_slurm_jobs {
	size_t size;
	int64_t traces; // that need work
	unsigned shards; // 0 if none does, and there is no array
	uint64_t array_id, merge_id;
};

/** Submit a job array that runs the shards, and a job that merges after it. */
TD_API struct td_error *td_batch_submit(struct td_batch *batch, const struct td_slurm_options *options,
					struct td_slurm_jobs *jobs);
/** Follow the submitted jobs to their end. If the observer cancels this, they go on. */
TD_API struct td_error *td_batch_wait(struct td_batch *batch, struct td_batch_summary *summary);

#endif

/* A batch on Slurm: an array over the shards, and a job that merges when they have all ended. */
#include "batch/command.h"
#include "batch/folder.h"
#include "batch/result.h"

#include <inttypes.h>
#include <poll.h>

enum {
	// With no --shards, a shard for each trace of a few, and then one for every so many.
	FEW_TRACES = 8,
	TRACES_PER_SHARD = 100,
	MOST_DEFAULT_SHARDS = 1000,

	FIRST_PAUSE_MS = 500, // between two questions to the controller; it grows by a tenth each time
	LONGEST_PAUSE_MS = 30000,
	MOST_SILENCES = 20, // in a row
};

/* Names reach the scripts as arguments, so that no shell ever reads them. */
static const char shard_script[] =
	"#!/bin/sh\n"
	"# One task of a batch's array. Arguments: tdbatch, the batch's folder, the number of shards, [jobs]\n"
	"\"$1\" --output \"$2\" --shard \"$SLURM_ARRAY_TASK_ID/$3\" --jobs \"${4:-${SLURM_CPUS_ON_NODE:-1}}\"\n"
	"status=$?\n"
	"# A bad trace or a budget is for the merge to report.\n"
	"case $status in 3 | 4 | 5) ;; *) exit $status ;; esac\n";
static const char merge_script[] = "#!/bin/sh\n"
				   "# A batch's merge. Arguments: tdbatch, the batch's folder, [--force]\n"
				   "exec \"$1\" --output \"$2\" --merge ${3:+\"$3\"}\n";

struct td_submission {
	uint64_t array_id, merge_id;
	unsigned shards;
	char cluster[64]; // where sbatch sent the jobs, if it tells
	struct td_stamp fleet; // from before
};

/* With @summary, count the results as well. */
static struct td_error *survey(struct td_batch *batch, int64_t *to_do, struct td_batch_summary *summary)
{
	td_scoped(result) struct td_result result = { 0 };
	td_vec_each(file, &batch->files) {
		TD_TRY(td_progress(&batch->observer, 0, 1));
		td_result_load(batch, file, &result);
		*to_do += result.needs_work;
		if (summary)
			td_result_count(batch, file, &result, summary);
	}
	return td_progress(&batch->observer, 1, 1);
}

/* Lower *@limit to the number that follows @name in the configuration, if there is one. */
static void apply_limit(const char *configuration, const char *name, unsigned *limit)
{
	const char *found = strstr(configuration, name);
	if (!found)
		return;
	found += strlen(name);
	found += strspn(found, " =");
	char *end;
	unsigned long number = strtoul(found, &end, 10);
	if (end > found && number < *limit)
		*limit = number;
}

static struct td_error *choose_shards(const struct td_batch *batch, int64_t traces, unsigned wanted,
				      unsigned *shards)
{
	td_scoped(command) struct td_command command = { 0 };
	td_scoped(buf) struct td_buf configuration = { 0 };
	td_command_add(&command, "scontrol");
	td_command_add(&command, "show");
	td_command_add(&command, "config");
	TD_TRY(td_command_run(&command, &configuration));
	*shards =
		wanted ?: td_min(td_min(traces, FEW_TRACES + traces / TRACES_PER_SHARD), MOST_DEFAULT_SHARDS);
	apply_limit(td_buf_text(&configuration), "\nMaxArraySize", shards);
	apply_limit(td_buf_text(&configuration), "max_array_tasks", shards);
	if (!*shards)
		return td_error_new(
			TD_E_UNSUPPORTED,
			"the cluster allows no job arrays; submit \"tdbatch --shard I/N\" yourself");
	if (*shards < wanted)
		td_warn(&batch->observer, "the cluster allows %u tasks in an array, so there are %u shards",
			*shards, *shards);
	return NULL;
}

/* Slurm takes the whole path for a pattern, in which a backslash cannot stand for itself. */
static void add_log(const char *folder, const char *pattern, struct td_command *sbatch)
{
	td_scoped(buf) struct td_buf path = { 0 };
	for (const char *at = folder; *at; at++)
		td_buf_printf(&path, *at == '%' ? "%%%c" : "%c", *at);
	td_buf_printf(&path, "/%s", pattern);
	sbatch->failed |= path.failed;
	td_command_add(sbatch, "--output=%s", strchr(folder, '\\') ? "/dev/null" : td_buf_text(&path));
}

/* sbatch takes any unambiguous start of a long option's name, of which @shortest is the shortest. */
static bool is_option(const char *argument, const char *letter, const char *shortest, const char *name)
{
	return td_starts_with(argument, letter) ||
	       (td_starts_with(argument, shortest) && strncmp(argument, name, strcspn(argument, "=")) == 0);
}

static struct td_error *check_arguments(const char *const *arguments)
{
	for (; arguments && *arguments; arguments++)
		if (is_option(*arguments, "-a", "--ar", "--array"))
			return td_error_new(TD_E_INVALID,
					    "--sbatch=%s: set the array's size with --shards, and how many "
					    "of its tasks run at a time with --throttle",
					    *arguments);
	return NULL;
}

/* The user's arguments come after our defaults, which they may override. */
static void begin_sbatch(const struct td_batch *batch, const struct td_slurm_options *options,
			 const char *name, const char *log, struct td_command *sbatch)
{
	td_command_add(sbatch, "sbatch");
	td_command_add(sbatch, "--job-name=%s", name);
	add_log(td_folder_path(batch, TD_BATCH_SLURM).text, log, sbatch);
	for (const char *const *argument = options->arguments; argument && *argument; argument++)
		if (!is_option(*argument, "-Q", "--qu", "--quiet")) // which would hide the job's id
			td_command_add(sbatch, "%s", *argument);
	sbatch->hidden = "SBATCH_ARRAY_INX="; // which would make the merge an array
	td_command_add(sbatch, "--parsable");
}

static struct td_error *add_script(const struct td_batch *batch, const struct td_slurm_options *options,
				   const char *name, const char *script, struct td_command *sbatch)
{
	struct td_batch_path path = td_folder_path(batch, name);
	td_command_add(sbatch, "%s", path.text);
	td_command_add(sbatch, "%s", options->program);
	td_command_add(sbatch, "%s", batch->folder);
	td_scoped(buf) struct td_buf text = { 0 };
	td_buf_puts(&text, script);
	return td_folder_save(path.text, NULL, &text, true);
}

/* Its last line is "ID" or "ID;CLUSTER"; a site's wrapper may print more before that. */
static struct td_error *submit(struct td_submission *submission, struct td_command *sbatch, uint64_t *id)
{
	td_scoped(buf) struct td_buf printed = { 0 };
	TD_TRY(td_command_run(sbatch, &printed));
	const char *newline = strrchr(td_buf_text(&printed), '\n');
	const char *line = newline ? newline + 1 : td_buf_text(&printed);
	char *end;
	*id = strtoull(line, &end, 10);
	if (!*id || (*end && *end != ';'))
		return td_error_new(
			TD_E_IO,
			"sbatch printed no job id, but '%s'; squeue tells whether it submitted the job",
			td_buf_text(&printed));
	snprintf(submission->cluster, sizeof(submission->cluster), "%s", *end ? end + 1 : "");
	return NULL;
}

/* MaxSubmitJobs of an association or a QOS, or the controller's MaxJobCount. */
static bool is_about_limit(const char *complaint)
{
	return strstr(complaint, "MaxSubmit") || strstr(complaint, "submit limit") ||
	       strstr(complaint, "queue full") || strstr(complaint, "unable to accept job");
}

static struct td_error *submit_array(struct td_batch *batch, const struct td_slurm_options *options)
{
	struct td_submission *submission = batch->submission;
	td_scoped(command) struct td_command sbatch = { 0 };
	begin_sbatch(batch, options, "tdbatch", "shard-%A_%a.log", &sbatch);
	if (options->throttle)
		td_command_add(&sbatch, "--array=0-%u%%%u", submission->shards - 1, options->throttle);
	else
		td_command_add(&sbatch, "--array=0-%u", submission->shards - 1);
	TD_TRY(add_script(batch, options, TD_BATCH_SLURM "/shard.sh", shard_script, &sbatch));
	td_command_add(&sbatch, "%u", submission->shards);
	if (batch->jobs)
		td_command_add(&sbatch, "%u", batch->jobs);
	struct td_error *error = submit(submission, &sbatch, &submission->array_id);
	if (!error || !is_about_limit(td_error_message(error)))
		return error;
	return td_error_wrap(
		error,
		"the %u shards and the merge each count as a job; if that is over your limit, ask for "
		"fewer with --shards",
		submission->shards);
}

/* afterany, so that a task that was cancelled shows as traces that are not analysed yet. */
static struct td_error *submit_merge(struct td_batch *batch, const struct td_slurm_options *options)
{
	struct td_submission *submission = batch->submission;
	td_scoped(command) struct td_command sbatch = { 0 };
	begin_sbatch(batch, options, "tdbatch-merge", "merge-%j.log", &sbatch);
	if (submission->array_id)
		td_command_add(&sbatch, "--dependency=afterany:%" PRIu64, submission->array_id);
	// Given several clusters, sbatch chooses for each job, and an id means something only on its own.
	if (*submission->cluster)
		td_command_add(&sbatch, "--clusters=%s", submission->cluster);
	TD_TRY(add_script(batch, options, TD_BATCH_SLURM "/merge.sh", merge_script, &sbatch));
	if (batch->force)
		td_command_add(&sbatch, "--force");
	struct td_error *error = submit(submission, &sbatch, &submission->merge_id);
	if (!submission->array_id)
		return error;
	return td_error_wrap(error, "job array %" PRIu64 " is submitted, but use --merge after it",
			     submission->array_id);
}

struct td_error *td_batch_submit(struct td_batch *batch, const struct td_slurm_options *given,
				 struct td_slurm_jobs *jobs)
{
	struct td_slurm_options options;
	TD_TRY(td_options_copy(&options, sizeof(options), given));
	if (!options.program)
		return td_error_new(TD_E_INVALID, "Slurm's jobs need the path of tdbatch");
	TD_TRY(check_arguments(options.arguments) ?: td_batch_check_outputs(batch));
	struct td_submission *submission = TD_NEED(td_arena_alloc(&batch->arena, sizeof(*submission)));
	batch->submission = submission;
	submission->fleet = td_stamp_take(td_folder_path(batch, TD_BATCH_FLEET).text);
	int64_t to_do = 0;
	TD_TRY(survey(batch, &to_do, NULL));
	struct td_error *error = NULL;
	if (to_do)
		error = choose_shards(batch, to_do, options.shards, &submission->shards)
				?: submit_array(batch, &options);
	error = error ?: submit_merge(batch, &options);
	if (error && td_error_code(error) == TD_E_NOT_FOUND)
		return td_error_wrap(error, "--slurm needs Slurm's commands, as on a login node");
	TD_TRY(error);
	const struct td_slurm_jobs ours = { 0, to_do, submission->shards, submission->array_id,
					    submission->merge_id };
	td_hand_over(jobs, &ours, sizeof(ours));
	return NULL;
}

/* The tasks and the merge job that have not ended. */
static struct td_error *count_queued(const struct td_submission *submission, unsigned *count)
{
	// Those variables are filters, which could hide our jobs.
	td_scoped(command) struct td_command squeue = { .hidden = "SQUEUE_" };
	td_scoped(buf) struct td_buf lines = { 0 };
	static const char *const words[] = {
		"squeue",  "--noheader",      "--all",
		"--array", "--format=job %i", "--states=PENDING,CONFIGURING,RUNNING,SUSPENDED,COMPLETING"
	};
	for (size_t i = 0; i < td_countof(words); i++)
		td_command_add(&squeue, "%s", words[i]);
	// Given a single job, squeue fails once the controller has forgotten it.
	td_command_add(&squeue, "--jobs=%" PRIu64 ",%" PRIu64, submission->array_id ?: submission->merge_id,
		       submission->merge_id);
	if (*submission->cluster)
		td_command_add(&squeue, "--clusters=%s", submission->cluster);
	TD_TRY(td_command_run(&squeue, &lines));
	*count = 0;
	for (const char *at = td_buf_text(&lines); (at = strstr(at, "job ")); at++)
		++*count;
	return NULL;
}

static struct td_error *follow(const struct td_batch *batch)
{
	unsigned total = batch->submission->shards + 1, queued = total, silences = 0;
	for (int pause = FIRST_PAUSE_MS; queued; pause = td_min(pause + pause / 10, LONGEST_PAUSE_MS)) {
		poll(NULL, 0, pause);
		TD_TRY(td_progress(&batch->observer, total - td_min(queued, total), total));
		td_scoped(error) struct td_error *error = count_queued(batch->submission, &queued);
		silences = error ? silences + 1 : 0;
		if (silences == MOST_SILENCES)
			return td_error_wrap(td_take(error), "the jobs go on, but cannot be followed");
	}
	return NULL;
}

struct td_error *td_batch_wait(struct td_batch *batch, struct td_batch_summary *summary)
{
	const struct td_submission *submission = batch->submission;
	if (!submission || !submission->merge_id)
		return td_error_new(TD_E_INVALID, "%s: no jobs were submitted", batch->name);
	TD_TRY(follow(batch));
	td_folder_refresh(batch);
	struct td_stamp fleet = td_stamp_take(td_folder_path(batch, TD_BATCH_FLEET).text);
	if (fleet.mtime == submission->fleet.mtime) {
		td_warn(&batch->observer,
			"job %" PRIu64 " left no new " TD_BATCH_FLEET " (see %s/" TD_BATCH_SLURM
			"/), so merging here",
			submission->merge_id, batch->name);
		return td_batch_merge(batch, summary);
	}
	struct td_batch_summary counted = { 0 };
	int64_t to_do = 0;
	TD_TRY(survey(batch, &to_do, &counted));
	td_results_counted(batch);
	td_hand_over(summary, &counted, sizeof(counted));
	return NULL;
}

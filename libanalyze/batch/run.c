/* td_batch_run(): a process for each trace that needs work, so many at a time, each with a time limit. */
#include "base/times.h"
#include "base/workers.h"
#include "batch/analysis.h"
#include "batch/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
	MAX_JOBS = 512, // each takes a descriptor
	LONGEST_WAIT_MS = 100,
	NS_PER_MS = 1000000,
	LONGEST_CHARGE_NS = 2 * LONGEST_WAIT_MS * NS_PER_MS,
};

struct worker {
	struct td_batch_task task;
	pid_t pid;
	int64_t time_left;
};

struct run {
	struct td_batch *batch;
	struct td_batch_summary summary;
	struct td_result result; // the one last looked at
	TD_VEC(const struct td_batch_file *) to_do;
	size_t started;
	int64_t charged_until; // the time up to which the workers' time_left is reckoned
	unsigned jobs, threads;
	size_t running;
	struct worker workers[MAX_JOBS];
	struct pollfd lifelines[MAX_JOBS]; // for each worker, a pipe that closes when it ends
};

/* Gives its wait status, and frees its place. @usage may be NULL. */
static int reap(struct run *run, size_t index, struct rusage *usage)
{
	int status = 0;
	TEMP_FAILURE_RETRY(wait4(run->workers[index].pid, &status, 0, usage));
	close(run->lifelines[index].fd);
	run->running--;
	run->workers[index] = run->workers[run->running];
	run->lifelines[index] = run->lifelines[run->running];
	return status;
}

static void free_run(struct run *run)
{
	if (!run)
		return;
	while (run->running) {
		const struct td_batch_file *file = run->workers[0].task.file;
		kill(run->workers[0].pid, SIGKILL);
		if (reap(run, 0, NULL))
			td_products_remove(run->batch, file);
	}
	td_vec_free(&run->to_do);
	td_result_free(&run->result);
	free(run);
}
TD_DEFINE_DROP(run, struct run, free_run)

static _Noreturn void work(const struct td_batch *batch, const struct td_batch_task *task, pid_t parent)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(1);
	static const int endings[] = { SIGINT, SIGTERM, SIGHUP };
	for (size_t i = 0; i < td_countof(endings); i++)
		if (signal(endings[i], SIG_DFL) == SIG_IGN)
			signal(endings[i], SIG_IGN);
	_exit(td_batch_analyse(batch, *task) != NULL);
}

static struct td_error *start(struct run *run, const struct td_batch_file *file)
{
	const struct td_batch_task task = { file, td_stamp_take(file->path), run->threads };
	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return td_error_errno("cannot start a process; try a lower -j");
	pid_t parent = getpid(), pid = fork();
	if (pid == 0)
		work(run->batch, &task, parent);
	struct td_error *error = pid < 0 ? td_error_errno("cannot start a process; try a lower -j") : NULL;
	close(ends[1]);
	if (error) {
		close(ends[0]);
		return error;
	}
	run->workers[run->running] = (struct worker){ task, pid, run->batch->timeout };
	run->lifelines[run->running++] = (struct pollfd){ .fd = ends[0] };
	return NULL;
}

/* Whether a worker that timed out spent most of its time waiting, for a CPU or for a file server. */
static bool was_held_up(const struct rusage *usage, int64_t timeout)
{
	int64_t used = (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * TD_NS_PER_SECOND +
		       (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * TD_NS_PER_US;
	return timeout - used > td_max(used, TD_NS_PER_SECOND);
}

/* Say why a worker left no result, and give whether another try may go better. */
static enum td_retry explain(const struct run *run, int status, bool overdue, const struct rusage *usage,
			     struct td_buf *reason)
{
	if (overdue && was_held_up(usage, run->batch->timeout)) {
		td_buf_printf(reason,
			      "timed out after %s, mostly waiting; run the batch again, or raise --timeout",
			      td_duration_text(run->batch->timeout, false).text);
		return TD_RETRY_ALWAYS;
	}
	if (overdue) {
		td_buf_printf(reason, "timed out after %s; raise --timeout",
			      td_duration_text(run->batch->timeout, false).text);
		return TD_RETRY_WITH_MORE_TIME;
	}
	if (WIFEXITED(status)) {
		td_buf_printf(reason, "its process exited with %d; run the batch again", WEXITSTATUS(status));
		return TD_RETRY_ALWAYS;
	}
	int number = WTERMSIG(status);
	bool crashed = number == SIGSEGV || number == SIGABRT || number == SIGFPE || number == SIGILL;
	td_buf_printf(reason, "its process %s signal %d (%s)%s", crashed ? "crashed with" : "was ended by",
		      number, strsignal(number),
		      number == SIGKILL ? ", perhaps for lack of memory; try a lower -j" : "");
	return crashed ? TD_RETRY_NEVER : TD_RETRY_ALWAYS;
}

static struct td_error *finish(struct run *run, size_t index, bool overdue)
{
	const struct td_batch_task task = run->workers[index].task;
	if (overdue)
		kill(run->workers[index].pid, SIGKILL);
	struct rusage usage = { 0 };
	int status = reap(run, index, &usage);
	if (status) {
		td_scoped(buf) struct td_buf reason = { 0 };
		enum td_retry retry = explain(run, status, overdue, &usage, &reason);
		TD_TRY(td_batch_give_up(run->batch, &task, td_buf_text(&reason), retry));
	}
	td_result_load(run->batch, task.file, &run->result);
	td_result_count(run->batch, task.file, &run->result, &run->summary);
	run->summary.analysed += run->result.is_trace;
	return NULL;
}

static bool is_stopped(pid_t pid)
{
	siginfo_t change = { 0 };
	return waitid(P_PID, pid, &change, WSTOPPED | WNOHANG | WNOWAIT) == 0 && change.si_pid;
}

/* We look often. If far more time has passed since, we were stopped or frozen, and the workers with us. */
static void charge_workers(struct run *run)
{
	int64_t now = td_clock_now(CLOCK_MONOTONIC),
		passed = td_min(now - run->charged_until, LONGEST_CHARGE_NS);
	run->charged_until = now;
	for (size_t i = 0; i < run->running; i++)
		run->workers[i].time_left -= is_stopped(run->workers[i].pid) ? 0 : passed;
}

static struct td_error *await_workers(struct run *run)
{
	int64_t wait_ms = LONGEST_WAIT_MS;
	for (size_t i = 0; i < run->running; i++)
		wait_ms = td_min(wait_ms, td_max(run->workers[i].time_left, 0) / NS_PER_MS + 1);
	int ended = poll(run->lifelines, run->running, (int)wait_ms);
	if (ended < 0 && errno != EINTR)
		return td_error_errno("cannot wait for a process");
	// First, since workers that were interrupted along with us did not fail.
	TD_TRY(td_progress(&run->batch->observer, run->started - run->running, run->to_do.count));
	charge_workers(run);
	for (size_t i = run->running; ended >= 0 && i--;)
		if (run->lifelines[i].revents || run->workers[i].time_left < 0)
			TD_TRY(finish(run, i, !run->lifelines[i].revents));
	return NULL;
}

/* A trace's shard depends on its path alone, so shards agree even if they saw different lists. */
static struct td_error *find_work(struct run *run, unsigned shard, unsigned shards)
{
	td_vec_each(file, &run->batch->files) {
		if (td_file_digest(file).crc % shards != shard)
			continue;
		TD_TRY(td_progress(&run->batch->observer, 0, 1));
		td_result_load(run->batch, file, &run->result);
		if (run->result.was_touched)
			td_products_restrict(run->batch, file);
		if (run->result.needs_work)
			TD_TRY(td_vec_push(&run->to_do, file));
		else
			td_result_count(run->batch, file, &run->result, &run->summary);
	}
	return NULL;
}

static struct td_error *do_work(struct run *run)
{
	unsigned cores = td_core_count(), allowed = td_min(run->batch->jobs ?: cores, MAX_JOBS);
	run->jobs = td_min(allowed, run->to_do.count);
	run->threads = td_max(td_min(allowed, cores) / run->jobs, 1);
	run->charged_until = td_clock_now(CLOCK_MONOTONIC);
	while (run->started < run->to_do.count || run->running) {
		while (run->started < run->to_do.count && run->running < run->jobs)
			TD_TRY(start(run, run->to_do.at[run->started++]));
		TD_TRY(await_workers(run));
	}
	return NULL;
}

struct td_error *td_batch_run(struct td_batch *batch, unsigned shard, unsigned shards,
			      struct td_batch_summary *summary)
{
	if (shard >= shards)
		return td_error_new(TD_E_INVALID, "there is no shard %u among %u", shard, shards);
	td_scoped(run) struct run *run = TD_NEED(calloc(1, sizeof(*run)));
	run->batch = batch;
	TD_TRY(shards == 1 ? td_batch_check_outputs(batch) : NULL);
	TD_TRY(find_work(run, shard, shards));
	if (run->to_do.count)
		TD_TRY(do_work(run));
	if (shards == 1) // shards may be on hosts that do not see each other's locks
		td_products_sweep(batch);
	td_results_counted(batch);
	td_hand_over(summary, &run->summary, sizeof(run->summary));
	return td_progress(&batch->observer, 1, 1);
}

#include "import/verify.h"

#include "format/tep.h"
#include "model/database/db.h"
#include "model/database/source.h"
#include "model/facts.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
	POLL_MS = 100,
	PATIENCE_MS = 120 * 1000, // without a single record
};

/* In memory that both processes share. */
struct outcome {
	struct td_verify_tally tally;
	bool is_finished;
	enum td_error_code code; // 0 if all is equal
	char message[1024];
};

static _Noreturn void run_child(int fd, const char *database, struct outcome *outcome)
{
	// libtracecmd prints to both, and its crashes are not worth a core file.
	int nowhere = open("/dev/null", O_WRONLY);
	dup2(nowhere, STDOUT_FILENO);
	dup2(nowhere, STDERR_FILENO);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	struct td_error *error = td_verify_records(fd, database, &outcome->tally);
	if (error) {
		outcome->code = td_error_code(error);
		snprintf(outcome->message, sizeof(outcome->message), "%s", td_error_message(error));
	}
	outcome->is_finished = true;
	_exit(0);
}

/* The child holds the other end of the pipe @lifeline for as long as it lives. */
static struct td_error *watch_child(int lifeline, const struct outcome *outcome, int64_t events,
				    const struct td_observer *observer)
{
	int64_t done = 0;
	for (int idle_ms = 0; poll(&(struct pollfd){ lifeline, POLLIN }, 1, POLL_MS) <= 0;) {
		idle_ms = outcome->tally.records == done ? idle_ms + POLL_MS : 0;
		done = outcome->tally.records;
		if (idle_ms > PATIENCE_MS)
			return td_error_new(TD_E_UNSUPPORTED, "libtracecmd hangs on this file");
		TD_TRY(td_progress(observer, td_min(done, events), events + 1));
	}
	if (!outcome->is_finished)
		return td_error_new(TD_E_UNSUPPORTED, "libtracecmd cannot read this file: it crashed");
	return outcome->code ? td_error_new(outcome->code, "%s", outcome->message) : NULL;
}

static struct td_error *compare_in_child(int fd, const char *database, struct outcome *outcome,
					 int64_t events, const struct td_observer *observer)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return td_error_errno("cannot make a pipe");
	td_scoped(fd) int lifeline = ends[0];
	td_tep_lock(); // so that the child does not inherit another thread's half-done parse
	pid_t child = fork();
	if (!child)
		run_child(fd, database, outcome);
	struct td_error *error = child < 0 ? td_error_errno("cannot start a process") : NULL;
	td_tep_unlock();
	close(ends[1]);
	TD_TRY(error);

	error = watch_child(lifeline, outcome, events, observer);
	if (error)
		kill(child, SIGKILL);
	while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
		continue;
	return error;
}

struct td_error *td_verify(int fd, const char *database, const struct td_observer *observer,
			   struct td_import_summary *summary)
{
	struct outcome *outcome =
		mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (outcome == MAP_FAILED)
		return td_error_nomem();
	td_scoped(error) struct td_error *error =
		compare_in_child(fd, database, outcome, summary->events + summary->skipped, observer);
	struct td_verify_tally tally = outcome->tally;
	munmap(outcome, sizeof(*outcome));
	if (error && td_error_code(error) == TD_E_UNSUPPORTED) {
		td_warn(observer, "not verified: %s", td_error_message(error));
		return NULL;
	}
	TD_TRY(td_error_wrap(td_take(error), "verification failed"));
	if (tally.unknown_fields)
		td_warn(observer,
			"%" PRId64 " values were not compared: libtraceevent cannot parse their formats",
			tally.unknown_fields);
	summary->verified = true;
	summary->verified_events = tally.rows;
	summary->verified_fields = tally.fields;
	return NULL;
}

static struct td_error *find_whole_import(int source_fd, const char *database,
					  struct td_import_summary *summary)
{
	td_scoped(db) struct td_db *db = NULL;
	td_scoped(model) struct td_model *model = NULL;
	struct td_meta meta;
	TD_TRY(td_db_open_file(database, database, NULL, &db) ?: td_model_open(db->sqlite, &model));
	TD_TRY(td_model_meta(model, &meta));
	if (meta.selection || meta.clock_hz || db->partial)
		return NULL;
	summary->events = td_model_events_read(model);
	return td_source_is(db->sqlite, source_fd, &summary->reused);
}

bool td_verify_may_reuse(int source_fd, const char *database, struct td_import_summary *summary)
{
	td_error_free(find_whole_import(source_fd, database, summary));
	if (!summary->reused)
		summary->events = 0;
	return summary->reused;
}

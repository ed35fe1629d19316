#include "show/formatter.h"

#include "base/text.h"
#include "format/tep.h"
#include "show/format_worker.h"
#include "symbol/resolver.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* A crash may need a certain value, such as a zero divisor, so a format gets several chances. */
enum {
	STRIKES_FOR_A_FORMAT = 100,
	STRIKES_FOR_ALL = 1000,
	STRIKES_FOR_A_HANG = STRIKES_FOR_ALL / 5,
	MOST_STRINGS = 1 << 20,
};

struct format_state {
	bool planned;
	struct td_record_plan plan;
	unsigned strikes;
};

struct td_formatter {
	struct td_db *db;
	struct td_stored_types *types;
	struct format_state *formats; // as the types are
	unsigned strikes;
	struct td_map strings; // by address
	struct td_exchange *exchange;
	size_t event_of_job[TD_EXCHANGE_JOBS];
	pid_t worker; // 0 if none runs
	int channel;
	struct td_buf record, name;
};

struct td_error *td_kernel_symbol_at(struct td_db *db, uint64_t addr, struct td_buf *name, uint64_t *start)
{
	const struct td_ksym *function;
	TD_TRY(td_resolver_function(db->resolver, addr, &function));
	td_buf_truncate(name, 0);
	*start = function ? function->addr : addr;
	if (function)
		td_buf_puts(name, function->name);
	else if (addr)
		TD_TRY(td_sql_text(db->sqlite, name,
				   "SELECT name FROM kernel_symbol WHERE addr = %lld AND alias = 0", addr));
	return td_buf_check(name);
}

/* The library takes the quotes off again. */
static struct td_error *read_strings(struct td_formatter *formatter)
{
	td_scoped(stmt) sqlite3_stmt *rows = NULL;
	TD_TRY(td_sql_prepare(formatter->db->sqlite, &rows,
			      "SELECT addr, '\"' || rtrim(text, char(10)) || '\"' FROM td_printk"
			      " WHERE text NOTNULL LIMIT %d",
			      MOST_STRINGS));
	struct td_error *error = NULL;
	while (td_sql_next(rows, &error)) {
		const char *quoted = td_sql_column_text(rows, 1);
		td_scoped(buf) struct td_buf bytes = { 0 };
		td_text_restore(&bytes, quoted, strlen(quoted));
		char *kept = td_arena_copy(&formatter->types->arena, bytes.data, bytes.size);
		if (!kept || bytes.failed)
			return td_error_nomem();
		TD_TRY(td_map_put(&formatter->strings, sqlite3_column_int64(rows, 0), kept));
	}
	return error;
}

struct td_error *td_formatter_new(struct td_db *db, struct td_stored_types *types,
				  struct td_formatter **formatter)
{
	struct td_formatter *made = *formatter = calloc(1, sizeof(*made));
	if (!made)
		return td_error_nomem();
	made->db = db;
	made->types = types;
	made->formats = calloc(types->all.count + 1, sizeof(*made->formats));
	void *shared = mmap(NULL, sizeof(*made->exchange), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			    -1, 0);
	made->exchange = shared == MAP_FAILED ? NULL : shared;
	return made->formats && made->exchange ? read_strings(made) : td_error_nomem();
}

static struct td_error *start_worker(struct td_formatter *formatter)
{
	static const char failure[] = "cannot start a process for the print formats (--raw needs none)";
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return td_error_errno(failure);
	td_tep_lock(); // or the child could inherit another thread's half-done parse
	pid_t child = fork();
	if (child == 0) {
		close(ends[0]);
		td_format_worker_run(formatter->types, &formatter->strings, formatter->exchange, ends[1]);
	}
	struct td_error *error = child < 0 ? td_error_errno(failure) : NULL;
	td_tep_unlock();
	close(ends[1]);
	if (error) {
		close(ends[0]);
		return error;
	}
	formatter->worker = child;
	formatter->channel = ends[0];
	return NULL;
}

/** Gives its wait status. */
static int stop_worker(struct td_formatter *formatter)
{
	int status = 0;
	shutdown(formatter->channel, SHUT_RDWR);
	close(formatter->channel);
	TEMP_FAILURE_RETRY(waitpid(formatter->worker, &status, 0));
	formatter->worker = 0;
	return status;
}

static void blame(struct td_formatter *formatter, const struct td_stored_type *type, int status)
{
	struct format_state *format = &formatter->formats[type - formatter->types->all.at];
	bool hung = WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF;
	if (!format->strikes)
		td_warn(&formatter->db->observer,
			"the print format of %s %s libtraceevent; such events are shown as name=value",
			type->kernel.name, hung ? "hangs" : "crashes");
	format->strikes += hung ? STRIKES_FOR_A_HANG : 1;
	formatter->strikes += hung ? STRIKES_FOR_A_HANG : 1;
	if (formatter->strikes >= STRIKES_FOR_ALL)
		td_warn(&formatter->db->observer,
			"too many print formats fail; all further events are shown as name=value");
}

/** Make jobs of the events from *@next on, for as long as there is room. */
static struct td_error *post_jobs(struct td_formatter *formatter, const struct td_stored_event *events,
				  size_t count, size_t *next, size_t *posted)
{
	struct td_exchange *exchange = formatter->exchange;
	struct td_buf *record = &formatter->record;
	*posted = 0;
	for (size_t used = 0; *next < count && *posted < TD_EXCHANGE_JOBS &&
			      used <= sizeof(exchange->records) - TD_MAX_REBUILT_SIZE;
	     ++*next) {
		const struct td_stored_event *event = &events[*next];
		size_t type = event->type - formatter->types->all.at;
		struct format_state *format = &formatter->formats[type];
		if (!format->planned)
			TD_TRY(td_record_plan(formatter->types, event->type, &format->plan));
		format->planned = true;
		if (format->strikes >= STRIKES_FOR_A_FORMAT ||
		    !td_record_rebuild(formatter->types, &format->plan, event, record))
			continue;
		memcpy(exchange->records + used, record->data, record->size);
		exchange->jobs[*posted] =
			(struct td_format_job){ type, used, record->size, format->plan.big_endian };
		formatter->event_of_job[(*posted)++] = *next;
		used += record->size;
	}
	exchange->job_count = *posted;
	exchange->jobs_done = 0;
	return td_buf_check(record);
}

static struct td_error *answer(struct td_formatter *formatter, enum td_turn question)
{
	typeof(formatter->exchange->symbol) *symbol = &formatter->exchange->symbol;
	if (question == TD_TURN_ADDRESS) {
		bool found;
		symbol->name[sizeof(symbol->name) - 1] = '\0';
		TD_TRY(td_resolver_address(formatter->db->resolver, symbol->name, 0, &symbol->addr, &found));
		symbol->addr = found ? symbol->addr : 0;
		return NULL;
	}
	TD_TRY(td_kernel_symbol_at(formatter->db, symbol->addr, &formatter->name, &symbol->addr));
	snprintf(symbol->name, sizeof(symbol->name), "%s", td_buf_text(&formatter->name));
	return NULL;
}

static struct td_error *serve_worker(struct td_formatter *formatter, bool *survived)
{
	for (;;) {
		enum td_turn turn =
			td_turn_give(formatter->channel, TD_TURN_GO) ? td_turn_await(formatter->channel) : 0;
		*survived = turn == TD_TURN_DONE;
		if (turn != TD_TURN_SYMBOL && turn != TD_TURN_ADDRESS)
			return NULL;
		TD_TRY(answer(formatter, turn));
	}
}

/* A worker that went astray may have written anything. */
static const char *take_text(const struct td_exchange *exchange, size_t index, struct td_arena *arena)
{
	struct td_format_job job = exchange->jobs[index];
	if (job.text_size > TD_MAX_FORMATTED_SIZE || job.text_at > sizeof(exchange->texts) - job.text_size)
		return NULL;
	return td_arena_copy(arena, exchange->texts + job.text_at, job.text_size);
}

struct td_error *td_formatter_run(struct td_formatter *formatter, const struct td_stored_event *events,
				  size_t count, struct td_arena *arena, const char **texts)
{
	for (size_t i = 0; i < count; i++)
		texts[i] = NULL;
	for (size_t next = 0, posted; next < count && formatter->strikes < STRIKES_FOR_ALL;) {
		TD_TRY(post_jobs(formatter, events, count, &next, &posted));
		if (!posted)
			break;
		if (!formatter->worker)
			TD_TRY(start_worker(formatter));
		bool survived;
		TD_TRY(serve_worker(formatter, &survived));
		size_t done = formatter->exchange->jobs_done;
		for (size_t i = 0; i < td_min(done, posted); i++)
			texts[formatter->event_of_job[i]] = take_text(formatter->exchange, i, arena);
		if (!survived || !done) {
			size_t culprit = formatter->event_of_job[td_min(done, posted - 1)];
			blame(formatter, events[culprit].type, stop_worker(formatter));
			next = culprit + 1;
		} else if (done < posted) {
			next = formatter->event_of_job[done];
		}
	}
	return NULL;
}

void td_formatter_free(struct td_formatter *formatter)
{
	if (!formatter)
		return;
	if (formatter->worker)
		stop_worker(formatter);
	if (formatter->exchange)
		munmap(formatter->exchange, sizeof(*formatter->exchange));
	td_map_free(&formatter->strings);
	td_buf_free(&formatter->record);
	td_buf_free(&formatter->name);
	free(formatter->formats);
	free(formatter);
}

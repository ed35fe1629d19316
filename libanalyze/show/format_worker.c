#include "show/format_worker.h"

#include "format/tep.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>

enum {
	CPU_SECONDS_FOR_JOBS = 1, // sound formats take a few milliseconds
	MOST_SYMBOLS = 1 << 18,
};

struct symbol {
	uint64_t start;
	char name[];
};

struct parsed_format {
	bool tried;
	struct tep_event *event; // NULL if it cannot be printed
};

struct worker {
	const struct td_stored_types *types;
	struct td_exchange *exchange;
	int channel;
	struct tep_handle *tep;
	struct parsed_format *formats; // as the types are
	struct td_map symbols; // by the address that was asked for
	struct td_arena names;
	uint8_t *fence; // a record ends here, and what follows cannot be read
	struct trace_seq text;
};

bool td_turn_give(int channel, enum td_turn turn)
{
	return TEMP_FAILURE_RETRY(send(channel, &(char){ (char)turn }, 1, MSG_NOSIGNAL)) == 1;
}

enum td_turn td_turn_await(int channel)
{
	unsigned char turn;
	return TEMP_FAILURE_RETRY(read(channel, &turn, 1)) == 1 ? turn : 0;
}

/* The parent prints the fields in place of whatever the worker fails to do. */
static void require(bool condition)
{
	if (!condition)
		_exit(EXIT_FAILURE);
}

static void ask(const struct worker *worker, enum td_turn question)
{
	require(td_turn_give(worker->channel, question) && td_turn_await(worker->channel));
}

static struct symbol *ask_for_symbol(struct worker *worker, uint64_t addr)
{
	struct td_exchange *exchange = worker->exchange;
	exchange->symbol.addr = addr;
	ask(worker, TD_TURN_SYMBOL);
	size_t size = strlen(exchange->symbol.name);
	struct symbol *symbol = td_arena_alloc(&worker->names, sizeof(*symbol) + size + 1);
	require(symbol && !td_map_put(&worker->symbols, addr, symbol));
	symbol->start = exchange->symbol.addr;
	memcpy(symbol->name, exchange->symbol.name, size);
	return symbol;
}

/* Left to itself, the library would take the nearest symbol at any distance. */
static char *name_function(void *context, unsigned long long *addr, char **module)
{
	struct worker *worker = context;
	struct symbol *symbol = td_map_get(&worker->symbols, *addr) ?: ask_for_symbol(worker, *addr);
	*addr = symbol->start;
	*module = NULL;
	return *symbol->name ? symbol->name : NULL;
}

/* Some formats add to a kernel variable, such as jiffies. trace-cmd puts the variable's address there. */
// NOLINTNEXTLINE(misc-no-recursion): too deep a tree only ends the worker
static void fill_in_variables(struct worker *worker, struct tep_print_arg *arg, bool is_summed)
{
	typeof(worker->exchange->symbol) *symbol = &worker->exchange->symbol;
	if (!arg)
		return;
	if (arg->type == TEP_PRINT_TYPE) {
		fill_in_variables(worker, arg->typecast.item, is_summed);
	} else if (arg->type == TEP_PRINT_OP) {
		bool is_sum = strcmp(arg->op.op, "+") == 0 || strcmp(arg->op.op, "-") == 0;
		fill_in_variables(worker, arg->op.left, is_sum);
		fill_in_variables(worker, arg->op.right, is_sum);
	} else if (arg->type == TEP_PRINT_ATOM && is_summed && islower((unsigned char)*arg->atom.atom)) {
		snprintf(symbol->name, sizeof(symbol->name), "%s", arg->atom.atom);
		ask(worker, TD_TURN_ADDRESS);
		free(arg->atom.atom);
		require(asprintf(&arg->atom.atom, "%" PRIu64, symbol->addr) > 0);
	}
}

static struct tep_event *parse_format(struct worker *worker, const struct td_event_type *type)
{
	struct tep_event *event = NULL;
	if (tep_parse_format(worker->tep, &event, type->format, strlen(type->format), type->system) ||
	    event->flags & (TEP_EVENT_FL_FAILED | TEP_EVENT_FL_ISBPRINT))
		return NULL;
	for (struct tep_print_arg *arg = event->print_fmt.args; arg; arg = arg->next)
		fill_in_variables(worker, arg, false);
	return event;
}

/*
 * For a conversion that it does not know, such as %c in 1.7, the library prints ">c<" and keeps the argument,
 * so that each later value stands under the wrong name.
 */
static bool skipped_a_conversion(const char *format, const char *text)
{
	for (const char *at = format; (at = strchr(at, '%')); at += *at != '\0') {
		at += 1 + strspn(at + 1, "-#.*0123456789hlLzZ");
		if (!strchr("%diuxXosp", *at) && strstr(text, (char[]){ '>', *at, '<', '\0' }))
			return true;
	}
	return false;
}

static bool format_record(struct worker *worker, const struct td_format_job *job)
{
	struct parsed_format *format = &worker->formats[job->type];
	if (!format->tried)
		*format = (struct parsed_format){
			true, parse_format(worker, &worker->types->all.at[job->type].kernel)
		};
	size_t padded = (job->record_size + 7) & ~7U;
	struct tep_record record = { .data = memset(worker->fence - padded, 0, padded),
				     .size = (int)job->record_size };
	memcpy(record.data, worker->exchange->records + job->record_at, job->record_size);
	tep_set_file_bigendian(worker->tep, job->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	if (!format->event || tep_find_event_by_record(worker->tep, &record) != format->event)
		return false;
	trace_seq_reset(&worker->text);
	tep_print_event(worker->tep, &worker->text, &record, "%s", TEP_PRINT_INFO);
	return worker->text.state == TRACE_SEQ__GOOD && worker->text.len <= TD_MAX_FORMATTED_SIZE &&
	       !(strchr(worker->text.buffer, '<') &&
		 skipped_a_conversion(format->event->print_fmt.format, worker->text.buffer));
}

static void do_jobs(struct worker *worker)
{
	struct td_exchange *exchange = worker->exchange;
	// CPU time, so that a busy machine does not change the output.
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = CPU_SECONDS_FOR_JOBS }, NULL);
	if (worker->symbols.count > MOST_SYMBOLS) {
		td_map_free(&worker->symbols);
		td_arena_free(&worker->names);
	}
	for (uint32_t used = 0; exchange->jobs_done < exchange->job_count &&
				used <= sizeof(exchange->texts) - TD_MAX_FORMATTED_SIZE;
	     exchange->jobs_done++) {
		struct td_format_job *job = &exchange->jobs[exchange->jobs_done];
		job->text_at = used;
		job->text_size = format_record(worker, job) ? worker->text.len : TD_NOT_FORMATTED;
		if (job->text_size == TD_NOT_FORMATTED)
			continue;
		memcpy(exchange->texts + used, worker->text.buffer, job->text_size);
		used += job->text_size;
	}
}

static void prepare_to_die_quietly(int channel)
{
	static const int fatal[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF };
	sigset_t signals;
	sigemptyset(&signals);
	for (size_t i = 0; i < td_countof(fatal); i++) {
		signal(fatal[i], SIG_DFL);
		sigaddset(&signals, fatal[i]);
	}
	sigprocmask(SIG_UNBLOCK, &signals, NULL);
	prctl(PR_SET_DUMPABLE, 0);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fd != channel)
			close(fd);
}

static uint8_t *raise_fence(void)
{
	// A locator or a length of 16 bits cannot reach past the closed part.
	const size_t open = TD_MAX_REBUILT_SIZE, closed = 4 * open;
	uint8_t *room = mmap(NULL, open + closed, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	require(room != MAP_FAILED && mprotect(room, open, PROT_READ | PROT_WRITE) == 0);
	return room + open;
}

void td_format_worker_run(const struct td_stored_types *types, const struct td_map *strings,
			  struct td_exchange *exchange, int channel)
{
	prepare_to_die_quietly(channel);
	struct worker worker = {
		types,
		exchange,
		channel,
		.tep = tep_alloc(),
		.formats = calloc(types->all.count, sizeof(*worker.formats)),
		.fence = raise_fence(),
	};
	require(worker.tep && worker.formats &&
		tep_set_function_resolver(worker.tep, name_function, &worker) == 0);
	tep_set_long_size(worker.tep, (int)types->abi.long_size);
	td_map_each(string, strings)
		tep_register_print_string(worker.tep, string->value, string->key);
	trace_seq_init(&worker.text);
	while (td_turn_await(channel)) {
		do_jobs(&worker);
		require(td_turn_give(channel, TD_TURN_DONE));
	}
	_exit(EXIT_SUCCESS);
}

#include "analysis/causes/sleep.h"

#include "model/threads.h"
#include "symbol/resolver.h"

enum {
	NET_RX_VECTOR = 3,
	MOST_RELAYS = 4, // soft interrupts that raise each other, as from a veth through a bridge
	MOST_STATES_BACK = 32,
	MOST_PREEMPTIONS = 64, // that are looked past for the start of a run
};

/* A soft interrupt that was left to ksoftirqd runs this long after it was raised, at most. */
static const int64_t LONGEST_PENDING = 1000000000;

static bool is_context(const struct td_wait *wait, const char *context)
{
	return wait->waker_context && strcmp(wait->waker_context, context) == 0;
}

/*
 * A packet to a local socket is received by NET_RX, which the sender raises in its own call. One from a
 * device is raised by a hard interrupt, or by the thread that a real-time kernel gives that.
 */
static struct td_error *find_sender(struct td_history *history, struct td_sleep *sleep)
{
	struct td_span_row softirq = sleep->handler;
	for (int relay = 0; relay < MOST_RELAYS && td_name_is_among(softirq.name, "NET_RX"); relay++) {
		const struct td_clue_search search = { TD_EVENT_SOFTIRQ_RAISE,
						       td_time_sub(softirq.ts, LONGEST_PENDING),
						       softirq.ts,
						       TD_UNKNOWN,
						       softirq.cpu,
						       NET_RX_VECTOR };
		struct td_clue raise;
		TD_TRY(td_history_clue(history, search, &raise));
		if (raise.ts == TD_UNKNOWN || raise.in_hard_interrupt)
			break;
		if (raise.in_soft_interrupt) {
			TD_TRY(td_model_span_at(history->model, TD_SPAN_SOFTIRQ, raise.cpu, raise.ts,
						&softirq));
			continue;
		}
		struct td_who sender;
		TD_TRY(td_history_who(history, raise.utid, raise.ts, &sender));
		sleep->by_packet = !sender.is_idle && raise.utid != sleep->utid;
		if (sleep->by_packet)
			sleep->waker = raise.utid;
		break;
	}
	return NULL;
}

static struct td_error *find_edge_of_run(struct td_history *history, int64_t utid, bool forward, int64_t *ts)
{
	for (int i = 0; *ts > history->first_ts && i < 2 * MOST_PREEMPTIONS; i++) {
		struct td_state next;
		TD_TRY(td_history_state(history, utid, forward ? *ts : *ts - 1, &next));
		if (next.activity != TD_RUNNING && next.activity != TD_RUNNABLE)
			break;
		*ts = forward ? next.end : next.ts;
	}
	return NULL;
}

/* A device's interrupts strike any thread, so two that each wake the other in this way are sending. */
static struct td_error *is_answered(struct td_history *history, const struct td_sleep *sleep, int64_t sender,
				    bool *answered)
{
	struct td_who who;
	TD_TRY(td_history_who(history, sender, sleep->state.end, &who));
	if (who.is_idle || td_is_kernel_thread(who.comm))
		return NULL;
	struct td_clue_search search = { TD_EVENT_WAKING, sleep->state.ts, sleep->state.end,
					 sleep->utid,	  TD_UNKNOWN,	   who.pid };
	TD_TRY(find_edge_of_run(history, sleep->utid, false, &search.from));
	TD_TRY(find_edge_of_run(history, sleep->utid, true, &search.to));
	struct td_clue waking;
	TD_TRY(td_history_clue(history, search, &waking));
	*answered = waking.in_soft_interrupt && !waking.in_hard_interrupt;
	return NULL;
}

/* Without softirq_raise, a soft interrupt on top of a thread that is sending is taken to be that thread's. */
static struct td_error *guess_sender(struct td_history *history, struct td_sleep *sleep)
{
	const struct td_wait *wait = &sleep->wait;
	if (td_is_d_state(&sleep->state) ||
	    (sleep->handler.name && !td_name_is_among(sleep->handler.name, "NET_RX")))
		return NULL;
	struct td_clue waking;
	struct td_span_row call;
	TD_TRY(td_cpu_clue(history, TD_EVENT_WAKING, wait->waker_cpu, wait->ts, wait->ts, &waking));
	if (waking.utid == TD_UNKNOWN || waking.utid == sleep->utid)
		return NULL;
	TD_TRY(td_model_span_at(history->model, TD_SPAN_SYSCALL, waking.utid, wait->ts, &call));
	sleep->waker_guessed = td_name_is_among(call.name, "write writev send*");
	if (!history->tables[TD_EVENT_SYS_ENTER] && !call.name)
		TD_TRY(is_answered(history, sleep, waking.utid, &sleep->waker_guessed));
	if (sleep->waker_guessed)
		sleep->waker = waking.utid;
	return NULL;
}

struct td_error *td_sleep_read(struct td_history *history, int64_t utid, const struct td_state *state,
			       struct td_sleep *sleep)
{
	*sleep = (struct td_sleep){
		.utid = utid,
		.state = *state,
		.waker = state->waker,
		.handler.ts = TD_UNKNOWN,
		.from = state->ts,
		.delayed = utid,
	};
	const struct td_wait *wait = &sleep->wait;
	TD_TRY(td_history_wait(history, utid, state->end, &sleep->wait));
	if (!td_sleep_ended_by_interrupt(sleep) || wait->by_timer)
		return NULL;
	enum td_span_kind kind = is_context(wait, "irq")   ? TD_SPAN_IRQ
				 : is_context(wait, "nmi") ? TD_SPAN_NMI
							   : TD_SPAN_SOFTIRQ;
	TD_TRY(td_model_span_at(history->model, kind, wait->waker_cpu, wait->ts, &sleep->handler));
	if (kind != TD_SPAN_SOFTIRQ)
		return NULL;
	return history->tables[TD_EVENT_SOFTIRQ_RAISE] ? find_sender(history, sleep)
						       : guess_sender(history, sleep);
}

/* A search reads every thread's calls, so the sleeps of one that seldom runs are passed over. */
static struct td_error *find_last_call(struct td_history *history, int64_t utid, int64_t from, int64_t to,
				       struct td_clue *entry)
{
	*entry = (struct td_clue){ TD_UNKNOWN };
	for (int step = 0; to > from && entry->ts == TD_UNKNOWN; step++) {
		struct td_state state = { TD_UNSEEN, from };
		if (step < MOST_STATES_BACK)
			TD_TRY(td_history_state(history, utid, to - 1, &state));
		int64_t start = state.ts < to && state.activity != TD_UNSEEN ? td_max(state.ts, from) : from;
		if (state.cut || (state.activity != TD_ASLEEP && state.activity != TD_RUNNABLE))
			TD_TRY(td_thread_clue(history, TD_EVENT_SYS_ENTER, utid, start, to, entry));
		to = start;
	}
	return NULL;
}

/* Only a thread that was seen to leave a call, or to be created, is known to be outside one. */
static struct td_error *check_outside(struct td_history *history, struct td_sleep *sleep)
{
	if (!history->tables[TD_EVENT_SYS_ENTER] || sleep->call.ts != TD_UNKNOWN)
		return NULL;
	struct td_thread_row thread;
	TD_TRY(td_model_thread(history->model, sleep->utid, &thread));
	int64_t from = td_max(thread.start_ts, td_time_sub(sleep->state.ts, 10 * TD_NS_PER_SECOND));
	if (!sleep->state.name || td_is_kernel_thread(thread.comm))
		return NULL;
	struct td_clue entry;
	struct td_span_row last;
	TD_TRY(find_last_call(history, sleep->utid, from, sleep->state.ts, &entry));
	if (entry.ts == TD_UNKNOWN)
		return NULL;
	TD_TRY(td_model_span_at(history->model, TD_SPAN_SYSCALL, sleep->utid, entry.ts, &last));
	sleep->outside_calls =
		last.dur != TD_UNKNOWN && !td_history_has_loss(history, entry.ts, sleep->state.ts);
	return NULL;
}

struct td_error *td_sleep_look(struct td_history *history, struct td_sleep *sleep)
{
	if (sleep->looked)
		return NULL;
	sleep->looked = true;
	const struct td_state *state = &sleep->state;
	sleep->run_ts = state->ts;
	TD_TRY(find_edge_of_run(history, sleep->utid, false, &sleep->run_ts));
	bool is_whole = state->activity == TD_ASLEEP && state->name && !state->cut && !state->inferred &&
			!state->open;
	TD_TRY(td_model_long_span_at(history->model, TD_SPAN_SYSCALL, sleep->utid, state->ts,
				     is_whole ? td_time_sub(state->end, state->ts) : 0, &sleep->call));
	TD_TRY(td_model_span_at(history->model, TD_SPAN_LOCK, sleep->utid, state->ts, &sleep->lock));
	TD_TRY(check_outside(history, sleep));
	return td_sleep_read_stack(history, sleep);
}

struct td_error *td_sleep_read_stack(struct td_history *history, struct td_sleep *sleep)
{
	const struct td_state *state = &sleep->state;
	if (state->kernel_stack_id == TD_UNKNOWN || !history->db->resolver)
		return NULL;
	const struct td_stack *stack;
	TD_TRY(td_resolver_stack(history->db->resolver, state->kernel_stack_id, TD_SYMBOL_ANY, TD_SYMBOL_ANY,
				 &stack));
	for (size_t i = 0; i < stack->count; i++)
		sleep->stack = stack->frames[i]->symbol ? stack : sleep->stack;
	return NULL;
}

const char *td_sleep_is_under(const struct td_sleep *sleep, const char *names)
{
	for (size_t i = 0; sleep->stack && i < sleep->stack->count; i++)
		if (td_name_is_among(sleep->stack->frames[i]->symbol, names))
			return sleep->stack->frames[i]->symbol;
	return td_name_is_among(sleep->state.blocked_function, names) ? sleep->state.blocked_function : NULL;
}

bool td_sleep_ended_by_interrupt(const struct td_sleep *sleep)
{
	return sleep->waker == TD_UNKNOWN && sleep->wait.waker_context && !is_context(&sleep->wait, "task");
}

bool td_sleep_timed_out(const struct td_sleep *sleep)
{
	return is_context(&sleep->wait, "softirq") && td_name_is_among(sleep->handler.name, "TIMER");
}

struct td_error *td_waker_rested(struct td_history *history, const struct td_sleep *sleep, bool *rested)
{
	const struct td_state *state = &sleep->state;
	td_scoped(vec) td_states states = { 0 };
	TD_TRY(td_history_states(history, sleep->waker, state->ts, state->end, &states));
	*rested = false;
	td_vec_each(each, &states)
		*rested |=
			each->activity == TD_UNBORN || (each->activity == TD_ASLEEP && !td_is_d_state(each));
	return NULL;
}

/*
 * A C library's mutex sleeps on the value 2, a read-write lock on 2 or 3, and a robust mutex on its owner
 * with the top bit set. Condition variables and semaphores use other values.
 */
static bool futex_is_held(const struct td_clue *entry)
{
	enum {
		WAIT = 0,
		LOCK_PI = 6,
		WAIT_BITSET = 9,
		LOCK_PI2 = 13,
		COMMAND_MASK = 127
	};
	if (entry->first == TD_UNKNOWN)
		return false;
	uint32_t command = entry->first & COMMAND_MASK, value = (uint32_t)entry->second;
	if (command == WAIT)
		return value == 2 || (value >> 30 == 2 && value << 2);
	return command == LOCK_PI || command == LOCK_PI2 || (command == WAIT_BITSET && (value | 1) == 3);
}

struct td_error *td_sleep_lock_sign(struct td_history *history, struct td_sleep *sleep,
				    enum td_lock_sign *sign)
{
	TD_TRY(td_sleep_look(history, sleep));
	const struct td_span_row *call = &sleep->call;
	bool interruptible = !td_is_d_state(&sleep->state);
	*sign = TD_LOCK_HELD;
	if (sleep->lock.ts != TD_UNKNOWN || (interruptible && td_name_is_among(call->name, "flock fcntl*")) ||
	    td_sleep_is_under(
		    sleep, "__mutex_lock* mutex_lock* rwsem_down_* down_read* down_write* __down* "
			   "percpu_rwsem_wait rt_mutex_* __rt_mutex_* rtlock_slowlock* __rwbase_* rwbase_* "
			   "futex_lock_pi locks_lock_inode_wait flock_lock_inode_wait do_lock_file_wait "
			   "fcntl_setlk* __do_sys_flock"))
		return NULL;
	bool futex = td_name_is_among(call->name, "futex*");
	bool semaphore = td_name_is_among(call->name, "semop semtimedop*");
	*sign = interruptible && (futex || semaphore ||
				  td_sleep_is_under(sleep, "futex_* __futex_wait do_semtimedop"))
			? TD_LOCK_OR_EVENT
			: TD_NO_LOCK;
	if (!interruptible || !td_name_is_among(call->name, "futex futex_time64"))
		return NULL;
	struct td_clue entry;
	enum td_history_event event =
		history->tables[TD_EVENT_SYS_ENTER] ? TD_EVENT_SYS_ENTER : TD_EVENT_FUTEX;
	TD_TRY(td_thread_clue(history, event, sleep->utid, call->ts, call->ts, &entry));
	if (futex_is_held(&entry))
		*sign = TD_LOCK_HELD;
	return NULL;
}

bool td_sleep_is_in_sync(const struct td_sleep *sleep)
{
	return td_name_is_among(sleep->call.name, "fsync fdatasync sync syncfs msync sync_file_range*") ||
	       td_sleep_is_under(sleep, "vfs_fsync* do_fsync jbd2_log_wait_commit wait_transaction_locked "
					"xlog_force* xlog_wait*");
}

/* The timers that interrupts set on top of the thread have no slack. */
struct td_error *td_sleep_slack(struct td_history *history, const struct td_sleep *sleep, int64_t *slack)
{
	int64_t run_ts = sleep->state.ts;
	struct td_clue start;
	TD_TRY(find_edge_of_run(history, sleep->utid, false, &run_ts));
	TD_TRY(td_thread_clue(history, TD_EVENT_SLACK_START, sleep->utid, run_ts, sleep->state.ts, &start));
	*slack = start.in_hard_interrupt || start.in_soft_interrupt ? 0 : td_max(start.second, 0);
	return NULL;
}

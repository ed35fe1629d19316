/* A sleep until a block request completes, and whose requests kept the device busy meanwhile. */
#include "analysis/causes/cause.h"

/* Without interrupt events, a completion this soon before a wakeup is taken as its cause. */
static const int64_t COMPLETION_TO_WAKEUP = 200000;
/* No disk takes this long over a request that has it to itself. */
static const int64_t SLOW_REQUEST = 50000000;
static const int64_t LONGEST_QUEUEING = 30 * TD_NS_PER_SECOND;
/* The kernel writes a page back within 35 s, unless it is told otherwise. */
static const int64_t LONGEST_DIRTY = 60 * TD_NS_PER_SECOND;

enum {
	REQUEST_COST = 64 << 10, // a request takes a device about as long as this many more bytes do
	MOST_OWNERS_SOUGHT = 200,
	EARLIER_FACTOR =
		8, // requests that were no longer in flight must be this much more than the thread's own
};

struct share {
	int64_t utid;
	double cost;
};

/* The requests of one device that were issued or finished before the awaited one, by who made them. */
struct queue {
	TD_VEC(struct share) shares;
	double unowned, written_back; // by a dispatcher; by a worker, for whoever dirtied the pages
	size_t sought;
	struct td_clue dirtied; // the last that was looked up
};

static void td_drop_queue(struct queue *queue)
{
	td_vec_free(&queue->shares);
}

/* A request's name is its device and its operation: "254,0 write". */
static bool on_one_device(const struct td_span_row *a, const struct td_span_row *b)
{
	return a->name && b->name && strncmp(a->name, b->name, strcspn(a->name, " ") + 1) == 0;
}

/* The block layer's own workers, named as kworker/2:1H is, only pass on what others have queued. */
static bool only_dispatches(const struct td_who *who)
{
	const char *high = strchr(who->comm, 'H');
	return who->is_idle || td_name_is_among(who->comm, "ksoftirqd/* irq/*") ||
	       (td_name_is_among(who->comm, "kworker/*") && high);
}

/* Who put @request in the queue, and when. With an I/O scheduler, any thread may issue what another queued.
 */
static struct td_error *find_owner(struct td_history *history, const struct td_span_row *request,
				   struct queue *queue, int64_t *owner, int64_t *ts)
{
	struct td_who issuer;
	TD_TRY(td_history_who(history, request->utid, request->ts, &issuer));
	*owner = only_dispatches(&issuer) ? TD_UNKNOWN : request->utid;
	*ts = request->ts;
	enum td_history_event event =
		history->tables[TD_EVENT_BLOCK_INSERT] ? TD_EVENT_BLOCK_INSERT : TD_EVENT_BLOCK_QUEUE;
	if (!history->tables[event] || queue->sought++ >= MOST_OWNERS_SOUGHT)
		return NULL;
	struct td_clue issue, queued;
	TD_TRY(td_cpu_clue(history, TD_EVENT_BLOCK_ISSUE, request->cpu, request->ts, request->ts, &issue));
	if (issue.first == TD_UNKNOWN)
		return NULL;
	TD_TRY(td_field_clue(history, event, issue.first, td_time_sub(request->ts, LONGEST_QUEUEING),
			     request->ts, &queued));
	if (queued.ts == TD_UNKNOWN || queued.second != issue.second)
		return NULL;
	struct td_who queuer;
	TD_TRY(td_history_who(history, queued.utid, queued.ts, &queuer));
	if ((*owner == TD_UNKNOWN || event == TD_EVENT_BLOCK_INSERT) && !only_dispatches(&queuer)) {
		*owner = queued.utid;
		*ts = queued.ts;
	}
	return NULL;
}

/* Replace the worker *@owner by the last thread to dirty the file that it was writing back at @ts. */
static struct td_error *find_dirtier(struct td_history *history, struct queue *queue, int64_t ts,
				     int64_t *owner)
{
	struct td_clue file;
	TD_TRY(td_thread_clue(history, TD_EVENT_WRITE_BACK, *owner, td_time_sub(ts, LONGEST_QUEUEING), ts,
			      &file));
	*owner = TD_UNKNOWN;
	if (file.first == TD_UNKNOWN)
		return NULL;
	if (file.first != queue->dirtied.first) {
		enum td_history_event event =
			history->tables[TD_EVENT_DIRTY_FOLIO] ? TD_EVENT_DIRTY_FOLIO : TD_EVENT_DIRTY_PAGE;
		TD_TRY(td_field_clue(history, event, file.first, td_time_sub(file.ts, LONGEST_DIRTY), file.ts,
				     &queue->dirtied));
		queue->dirtied.first = file.first;
	}
	struct td_who dirtier;
	TD_TRY(td_history_who(history, queue->dirtied.utid, queue->dirtied.ts, &dirtier));
	if (!td_is_kernel_thread(dirtier.comm))
		*owner = queue->dirtied.utid;
	return NULL;
}

static struct td_error *add_request(struct td_history *history, const struct td_span_row *request,
				    struct queue *queue)
{
	struct share share = { .cost = REQUEST_COST + (double)td_max(request->value, 0) };
	int64_t ts;
	TD_TRY(find_owner(history, request, queue, &share.utid, &ts));
	struct td_who owner;
	TD_TRY(td_history_who(history, share.utid, request->ts, &owner));
	// A journal's or a worker's small requests are most likely made for the waiting thread itself.
	if (td_is_kernel_thread(owner.comm) &&
	    (request->value < REQUEST_COST || !td_name_is_among(owner.comm, "kworker/* kswapd*")))
		return NULL;
	bool by_worker = td_name_is_among(owner.comm, "kworker/*");
	if (by_worker)
		TD_TRY(find_dirtier(history, queue, ts, &share.utid));
	if (share.utid != TD_UNKNOWN)
		return td_vec_push(&queue->shares, share);
	*(by_worker ? &queue->written_back : &queue->unowned) += share.cost;
	return NULL;
}

TD_DEFINE_ORDER(by_thread, struct share, td_compare(a->utid, b->utid));

/* Another thread is to blame if others asked for far more of the device than the waiting thread did. */
static struct td_error *blame(struct td_history *history, const struct td_sleep *sleep,
			      const td_span_list *requests, const struct td_span_row *awaited, int64_t from,
			      struct td_claim *claim)
{
	td_scoped(queue) struct queue queue = { .dirtied.first = TD_UNKNOWN };
	// A journal waits for the data of every file in its commit, so even the awaited request may be
	// another's.
	TD_TRY(add_request(history, awaited, &queue));
	bool is_foreign =
		sleep->utid != sleep->delayed &&
		(queue.written_back > 0 || (queue.shares.count && queue.shares.at[0].utid != sleep->utid &&
					    queue.shares.at[0].utid != sleep->delayed));
	if (!is_foreign) {
		queue.shares.count = 0;
		queue.written_back = queue.unowned = 0;
	}
	td_vec_each(request, requests)
		if ((request->ts != awaited->ts || request->id != awaited->id) &&
		    request->quality != TD_CUT && request->end > from &&
		    (request->ts < awaited->ts || request->end <= awaited->end) &&
		    on_one_device(request, awaited))
			TD_TRY(add_request(history, request, &queue));
	td_vec_sort(&queue.shares, by_thread);
	struct share most = { TD_UNKNOWN, 0 }, sum = most;
	double own = REQUEST_COST + (is_foreign ? 0 : (double)td_max(awaited->value, 0)),
	       others = queue.written_back;
	td_vec_each(share, &queue.shares) {
		sum = (struct share){ share->utid, share->cost + (sum.utid == share->utid ? sum.cost : 0) };
		bool is_own = share->utid == sleep->utid || share->utid == sleep->delayed;
		*(is_own ? &own : &others) += share->cost;
		if (!is_own && sum.cost > most.cost)
			most = sum;
	}
	if (others <= (from < sleep->from ? EARLIER_FACTOR : 1) * own)
		return NULL;
	if (queue.written_back > most.cost)
		claim->detail = "behind background writeback";
	else
		claim->by = most.utid;
	if (claim->by != TD_UNKNOWN && queue.unowned > most.cost)
		claim->inferred_from =
			"the few requests whose owner is known; record -e block_rq_insert to see all";
	return NULL;
}

/* A device with a write cache, or a limit on its rate, reports requests done and pays for them afterwards. */
static struct td_error *blame_earlier(struct td_history *history, const struct td_sleep *sleep,
				      const struct td_span_row *awaited, struct td_claim *claim)
{
	int64_t from = td_time_sub(awaited->ts, awaited->dur);
	if (history->ticks || awaited->dur < SLOW_REQUEST || from >= sleep->from)
		return NULL;
	td_scoped(vec) td_span_list requests = { 0 };
	TD_TRY(td_cpu_spans(history, TD_SPAN_BLOCK, from, awaited->end, TD_UNKNOWN, &requests));
	TD_TRY(blame(history, sleep, &requests, awaited, from, claim));
	if (claim->by != TD_UNKNOWN)
		claim->inferred_from = "a slow request that came just after that thread's far larger ones";
	return NULL;
}

/* When the handler began that ended the sleep, which may have a thread of its own; or TD_UNKNOWN. */
static struct td_error *find_handler(struct td_history *history, const struct td_sleep *sleep, int64_t *ts)
{
	*ts = sleep->handler.ts;
	if (td_sleep_ended_by_interrupt(sleep)) {
		if (*ts == TD_UNKNOWN && sleep->state.name && strchr("DI", sleep->state.name[0]))
			*ts = td_time_sub(sleep->wait.ts, COMPLETION_TO_WAKEUP);
		return NULL;
	}
	struct td_who waker;
	struct td_state run = { .ts = TD_UNKNOWN };
	TD_TRY(td_history_who(history, sleep->waker, sleep->wait.ts, &waker));
	if (td_name_is_among(waker.comm, "irq/*"))
		TD_TRY(td_history_state(history, sleep->waker, sleep->wait.ts, &run));
	*ts = run.activity == TD_RUNNING ? run.ts : TD_UNKNOWN;
	return NULL;
}

/* Whether the handler that woke the thread had just completed a request; when, if so. */
static struct td_error *find_completion(struct td_history *history, const struct td_sleep *sleep, int64_t *ts)
{
	const struct td_wait *wait = &sleep->wait;
	int64_t from;
	TD_TRY(find_handler(history, sleep, &from));
	struct td_clue completion = { .ts = TD_UNKNOWN };
	if (from != TD_UNKNOWN)
		TD_TRY(td_cpu_clue(history, TD_EVENT_BLOCK_COMPLETE, wait->waker_cpu, from, wait->ts,
				   &completion));
	*ts = completion.ts;
	return NULL;
}

static struct td_error *guess(struct td_history *history, struct td_sleep *sleep, struct td_claim *claim)
{
	const struct td_state *state = &sleep->state;
	if (!td_is_d_state(state) || td_sleep_timed_out(sleep))
		return NULL;
	TD_TRY(td_sleep_look(history, sleep));
	if (td_sleep_is_under(sleep, "io_schedule* blk_io_schedule submit_bio_wait"))
		*claim = td_claim_of(state->ts, state->end, NULL, NULL);
	else if (td_sleep_is_in_sync(sleep))
		*claim = td_claim_of(state->ts, state->end, NULL,
				     "the system call; record -e 'block_rq_*' to see the requests");
	return NULL;
}

/* Where a worker finishes a request for it, a thread's own request shows what it waited for. */
static struct td_error *find_own(struct td_history *history, struct td_sleep *sleep, td_span_list *requests,
				 const struct td_span_row **awaited)
{
	struct td_who waker;
	enum td_lock_sign lock;
	TD_TRY(td_history_who(history, sleep->waker, sleep->state.end, &waker));
	TD_TRY(td_sleep_lock_sign(history, sleep, &lock));
	if (lock || (sleep->waker != TD_UNKNOWN && !td_is_kernel_thread(waker.comm)) ||
	    td_sleep_timed_out(sleep))
		return NULL;
	int64_t since = sleep->call.ts == TD_UNKNOWN ? sleep->run_ts : sleep->call.ts;
	td_vec_each(request, requests) {
		bool in_time = request->dur == TD_UNKNOWN ? sleep->state.open && request->quality != TD_CUT
							  : request->end <= sleep->state.end;
		if (request->utid == sleep->utid && request->ts >= since && in_time &&
		    (!*awaited || request->end > (*awaited)->end))
			*awaited = request;
	}
	return NULL;
}

static struct td_error *doubt_read(struct td_history *history, struct td_sleep *sleep,
				   const struct td_span_row *awaited, struct td_claim *claim)
{
	if (claim->inferred_from || !awaited->name || !strstr(awaited->name, " read"))
		return NULL;
	TD_TRY(td_sleep_look(history, sleep));
	if (td_sleep_may_be_fault(history, sleep))
		claim->inferred_from =
			"the read that it waited for; record -e raw_syscalls to see if that was for a page fault";
	return NULL;
}

struct td_error *td_slept_for_disk(struct td_history *history, struct td_sleep *sleep, struct td_claim *claim)
{
	const struct td_state *state = &sleep->state;
	bool by_interrupt = td_sleep_ended_by_interrupt(sleep);
	int64_t completed = TD_UNKNOWN;
	if (history->tables[TD_EVENT_BLOCK_COMPLETE])
		TD_TRY(find_completion(history, sleep, &completed));
	td_scoped(vec) td_span_list requests = { 0 };
	if (completed != TD_UNKNOWN || td_is_d_state(state))
		TD_TRY(td_cpu_spans(history, TD_SPAN_BLOCK, sleep->from, td_time_add(state->end, 1),
				    TD_UNKNOWN, &requests));
	const struct td_span_row *awaited = NULL;
	if (completed != TD_UNKNOWN) {
		*claim = td_claim_of(state->ts, state->end, NULL, NULL);
		td_vec_each(request, &requests)
			if (request->dur != TD_UNKNOWN && request->end <= completed &&
			    (!awaited || request->end > awaited->end))
				awaited = request;
	} else if (requests.count) {
		TD_TRY(find_own(history, sleep, &requests, &awaited));
		if (awaited)
			*claim = td_claim_of(state->ts, awaited->end, NULL, NULL);
	}
	if (!awaited)
		return by_interrupt && completed == TD_UNKNOWN ? guess(history, sleep, claim) : NULL;
	TD_TRY(blame(history, sleep, &requests, awaited, sleep->from, claim));
	if (claim->by == TD_UNKNOWN && !claim->detail)
		TD_TRY(blame_earlier(history, sleep, awaited, claim));
	return doubt_read(history, sleep, awaited, claim);
}

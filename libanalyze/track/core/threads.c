#include "track/core/core.h"

static struct td_life *find(const struct td_threads *threads, int64_t pid)
{
	return td_map_get(&threads->by_pid, (uint64_t)pid);
}

struct td_thread *td_thread_find(const struct td_tracker *tracker, int32_t pid)
{
	struct td_life *life = find(&tracker->tracking->threads, pid);
	return life ? &life->thread : NULL;
}

static void free_slots(struct td_tracking *tracking, struct td_life *life)
{
	td_vec_each(tracker, &tracking->trackers)
		if (tracker->class->thread_free)
			tracker->class->thread_free(td_thread_slot(tracker->state, &life->thread));
}

static void forget_pid(struct td_threads *threads, struct td_life *life)
{
	if (life->key != TD_UNKNOWN)
		td_map_remove(&threads->by_pid, (uint64_t)life->key);
	life->key = TD_UNKNOWN;
}

/* Its memory is used again but never freed, so a stale pointer in threads->latest is safe to test. */
static struct td_error *release(struct td_tracking *tracking, struct td_life *life)
{
	struct td_threads *threads = &tracking->threads;
	struct td_thread *thread = &life->thread;
	TD_TRY_HOOK(tracking, thread_end, thread);
	TD_TRY(td_name_flush(tracking, life));
	TD_TRY(td_sink_append(threads->thread_sink,
			      TD_ROW(td_integer(thread->utid), td_integer(thread->pid),
				     thread->tgid || !thread->pid ? td_integer(thread->tgid) : td_null(),
				     td_string_value(thread->comm), td_integer_if_known(thread->start_ts),
				     td_integer_if_known(thread->end_ts), td_integer(!thread->pid),
				     td_id_value(life->parent_utid))));
	free_slots(tracking, life);
	forget_pid(threads, life);
	thread->utid = 0;
	life->next = threads->unused;
	threads->unused = life;
	return NULL;
}

void td_threads_bury(struct td_tracking *tracking, struct td_life *life)
{
	struct td_threads *threads = &tracking->threads;
	if (life->buried || !life->thread.pid)
		return;
	life->buried = true;
	if (threads->buried_count++)
		threads->last_buried->next = life;
	else
		threads->first_buried = life;
	threads->last_buried = life;
}

struct td_error *td_threads_release_buried(struct td_tracking *tracking)
{
	struct td_threads *threads = &tracking->threads;
	for (; threads->buried_count > TD_BURIED_MAX; threads->buried_count--) {
		struct td_life *oldest = threads->first_buried;
		threads->first_buried = oldest->next;
		TD_TRY(release(tracking, oldest));
	}
	return NULL;
}

static struct td_error *allocate(struct td_tracking *tracking, int32_t pid, struct td_life **result)
{
	struct td_threads *threads = &tracking->threads;
	if (threads->last_utid == UINT32_MAX)
		return td_error_new(TD_E_LIMIT, "the trace has more than %u threads", UINT32_MAX);
	struct td_life *life = threads->unused;
	if (life) {
		threads->unused = life->next;
		memset(life, 0, threads->life_size);
	} else {
		life = TD_NEED(td_arena_alloc(&tracking->arena, threads->life_size));
		TD_TRY(td_vec_push(&threads->all, life));
	}
	life->thread = (struct td_thread){
		.utid = ++threads->last_utid, .pid = pid, .start_ts = TD_UNKNOWN, .end_ts = TD_UNKNOWN
	};
	life->key = pid;
	life->name.since = tracking->now;
	life->group_utid = life->thread.utid;
	*result = life;
	return NULL;
}

/* A new thread with @pid. Whichever had that pid before is over. */
static struct td_error *create(struct td_tracking *tracking, int32_t pid, struct td_life **life)
{
	struct td_threads *threads = &tracking->threads;
	struct td_life *before = find(threads, pid);
	const int32_t *saved_tgid = td_map_get(&threads->saved_tgids, (uint64_t)pid);
	if (before) {
		if (saved_tgid && !before->birth) // it was a later thread's
			before->thread.tgid = 0;
		TD_TRY(td_name_withdraw_guess(tracking, before));
		before->key = TD_UNKNOWN;
		td_threads_bury(tracking, before);
	}
	TD_TRY(allocate(tracking, pid, life));
	TD_TRY(td_name_guess(tracking, *life, td_map_get(&threads->saved_names, (uint64_t)pid)));
	if (saved_tgid)
		(*life)->thread.tgid = *saved_tgid;
	if (td_map_get(&threads->mapped_processes, (uint64_t)pid))
		(*life)->thread.tgid = pid;
	return td_map_put(&threads->by_pid, (uint64_t)pid, *life);
}

struct td_error *td_threads_get(struct td_tracking *tracking, int32_t pid, unsigned cpu,
				struct td_life **life)
{
	*life = pid ? find(&tracking->threads, pid) : tracking->threads.idle[cpu];
	if (!*life || (*life)->dead)
		return create(tracking, pid, life);
	(*life)->untimed = false;
	return NULL;
}

struct td_error *td_threads_get_untimed(struct td_tracking *tracking, const struct td_record *record,
					struct td_life **life)
{
	struct td_life *known =
		record->pid ? find(&tracking->threads, record->pid) : tracking->threads.idle[record->cpu];
	if (known) {
		*life = known;
		return NULL;
	}
	TD_TRY(create(tracking, record->pid, life));
	(*life)->untimed = true;
	return NULL;
}

struct td_error *td_threads_announce(struct td_tracking *tracking, int32_t pid, enum td_birth birth,
				     struct td_life **born)
{
	struct td_life *life = find(&tracking->threads, pid);
	bool announced = life && life->birth && life->birth < birth && !life->exiting && !life->buried &&
			 !life->has_run;
	if (life && life->untimed && !life->birth)
		life->name.rows.any =
			false; // those events came at some time after this: the last name suits them best
	else if (!announced)
		TD_TRY(create(tracking, pid, &life));
	if (!life->birth)
		life->thread.start_ts = tracking->now;
	life->birth = birth;
	*born = life;
	return NULL;
}

struct td_error *td_threads_take_pid(struct td_tracking *tracking, struct td_life *life,
				     struct td_life *leader)
{
	struct td_threads *threads = &tracking->threads;
	int32_t pid = (int32_t)leader->key;
	TD_TRY(td_name_withdraw_guess(tracking, leader));
	leader->key = life->key;
	life->key = life->thread.pid = life->thread.tgid = leader->thread.tgid = pid;
	TD_TRY(td_map_put(&threads->by_pid, (uint64_t)leader->key, leader));
	return td_map_put(&threads->by_pid, (uint64_t)life->key, life);
}

struct td_error *td_threads_start(struct td_tracking *tracking, size_t life_size)
{
	static const char idle_name[] = "<idle>";
	struct td_threads *threads = &tracking->threads;
	const struct td_trace_info *info = tracking->info;
	threads->life_size = life_size;
	TD_TRY(td_loader_sink(tracking->options.loader, "thread", &threads->thread_sink));
	TD_TRY(td_loader_sink(tracking->options.loader, "thread_name", &threads->name_sink));
	td_vec_each(saved, &info->names)
		TD_TRY(td_map_put(&threads->saved_names, (uint64_t)saved->pid, (void *)saved->comm));
	td_vec_each(saved, &info->tgids)
		TD_TRY(td_map_put(&threads->saved_tgids, (uint64_t)saved->pid, &saved->tgid));
	td_vec_each(map, &info->maps)
		TD_TRY(td_map_put(&threads->mapped_processes, (uint64_t)map->tgid, map));

	size_t size = (info->cpu_count + 1) * sizeof(struct td_life *);
	threads->idle = td_arena_alloc(&tracking->arena, size);
	threads->latest = td_arena_alloc(&tracking->arena, size);
	if (!threads->idle || !threads->latest)
		return td_error_nomem();
	for (unsigned cpu = 0; cpu < info->cpu_count; cpu++) {
		TD_TRY(allocate(tracking, 0, &threads->idle[cpu]));
		TD_TRY(td_name_guess(tracking, threads->idle[cpu], idle_name));
		threads->idle[cpu]->name.guessed = false;
		threads->latest[cpu] = &threads->nobody;
	}
	threads->nobody.key = TD_UNKNOWN;
	return NULL;
}

static int by_utid(const void *a, const void *b)
{
	const struct td_life *const *left = a;
	const struct td_life *const *right = b;
	return td_compare((*left)->thread.utid, (*right)->thread.utid);
}

struct td_error *td_threads_finish(struct td_tracking *tracking)
{
	td_vec_sort(&tracking->threads.all, by_utid);
	td_vec_each(life, &tracking->threads.all)
		if ((*life)->thread.utid)
			TD_TRY(release(tracking, *life));
	return NULL;
}

void td_threads_free(struct td_tracking *tracking)
{
	struct td_threads *threads = &tracking->threads;
	td_vec_each(life, &threads->all)
		if ((*life)->thread.utid)
			free_slots(tracking, *life);
	td_vec_free(&threads->all);
	td_vec_free(&threads->corrections);
	td_map_free(&threads->by_pid);
	td_map_free(&threads->saved_names);
	td_map_free(&threads->saved_tgids);
	td_map_free(&threads->mapped_processes);
}

/* From the records of tasks, in order of time: what changed when, and each pid's last name and process. */
#include "read/perf/perf.h"

struct task {
	int32_t tgid;
	const char *comm;
};

struct replay {
	struct td_perf *perf;
	struct td_arena arena;
	struct td_map tasks; // by pid
};

static void td_drop_replay(struct replay *replay)
{
	td_arena_free(&replay->arena);
	td_map_free(&replay->tasks);
}

static struct td_error *replay_note(struct replay *replay, const struct td_perf_note *note)
{
	struct task *task = TD_NEED(td_arena_item(&replay->arena, &replay->tasks, note->pid, sizeof(*task)));
	struct td_task_change change = { note->ts,	   TD_TASK_EXIT, note->pid, td_max(note->tgid, 0),
					 note->parent_pid, task->comm };
	if (note->type == PERF_RECORD_COMM) {
		change.kind = note->misc & PERF_RECORD_MISC_COMM_EXEC ? TD_TASK_EXEC : TD_TASK_RENAME;
		change.comm = task->comm = note->text;
	} else if (note->type == PERF_RECORD_FORK && note->ts) {
		const struct task *parent = td_map_get(&replay->tasks, note->parent_pid);
		change.kind = TD_TASK_FORK;
		change.comm = task->comm = parent ? parent->comm : NULL;
	}
	task->tgid = change.tgid;
	return note->ts ? td_vec_push(&replay->perf->log.changes, change) : NULL;
}

static struct td_error *add_sampled_tasks(struct replay *replay)
{
	const struct td_perf *perf = replay->perf;
	td_map_each(slot, &perf->threads) {
		int32_t pid = td_perf_global_pid(perf, (int32_t)slot->key);
		int32_t tgid = td_perf_global_pid(perf, ((const struct td_perf_thread *)slot->value)->tgid);
		struct task *task =
			TD_NEED(td_arena_item(&replay->arena, &replay->tasks, pid, sizeof(*task)));
		task->tgid = task->tgid ?: td_max(tgid, 0);
	}
	return NULL;
}

TD_DEFINE_ORDER(compare_notes, struct td_perf_note,
		td_compare(a->ts, b->ts) ?: td_compare(a->order, b->order));

struct td_error *td_perf_log_tasks(struct td_perf *perf)
{
	td_scoped(replay) struct replay replay = { perf };
	td_vec_sort(&perf->notes, compare_notes);
	td_vec_each(note, &perf->notes) {
		note->pid = td_perf_global_pid(perf, note->pid);
		note->tgid = td_perf_global_pid(perf, note->tgid);
		note->parent_pid = td_perf_global_pid(perf, note->parent_pid);
		note->parent_tgid = td_perf_global_pid(perf, note->parent_tgid);
		if (note->pid > 0 && note->type != PERF_RECORD_MMAP && note->type != PERF_RECORD_MMAP2)
			TD_TRY(replay_note(&replay, note));
	}
	TD_TRY(add_sampled_tasks(&replay));
	struct td_trace_info *info = &perf->trace->info;
	td_map_each(slot, &replay.tasks) {
		const struct task *task = slot->value;
		int32_t pid = (int32_t)slot->key;
		if (pid > 0 && task->comm)
			TD_TRY(td_vec_push(&info->names, (struct td_saved_name){ pid, task->comm }));
		if (pid > 0 && task->tgid)
			TD_TRY(td_vec_push(&info->tgids, (struct td_saved_tgid){ pid, task->tgid }));
	}
	return NULL;
}

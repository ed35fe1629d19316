/*
 * Each process's code over time. The kernel reports no unmapping: a mapping ends when another covers it, at
 * an exec, or when its pid goes to a new process. A child starts with its parent's.
 */
#include "read/perf/perf.h"

#define KERNEL_MAP "[kernel.kallsyms]"

enum {
	MOST_LIVE_MAPS = 1 << 18, // of one process; the kernel's usual limit is a quarter of this
};

struct live_map {
	struct td_timed_map map;
	bool is_inherited, is_of_old_program;
};

struct process {
	TD_VEC(struct live_map) maps; // by address
	bool has_samples;
	struct td_perf_note *later, *after_vdso; // while the notes are read backwards
};

struct replay {
	struct td_perf *perf;
	struct td_arena arena;
	struct td_map processes; // by tgid
	size_t made;
};

static void td_drop_replay(struct replay *replay)
{
	td_map_each(slot, &replay->processes)
		td_vec_free(&((struct process *)slot->value)->maps);
	td_map_free(&replay->processes);
	td_arena_free(&replay->arena);
}

/** NULL when out of memory. */
static struct process *process_of(struct replay *replay, int32_t tgid)
{
	return td_arena_item(&replay->arena, &replay->processes, tgid, sizeof(struct process));
}

static struct td_error *make_room(struct replay *replay, struct process *process, size_t more)
{
	replay->made += more;
	if (replay->made > TD_PERF_MAX_NOTES || process->maps.count + more > MOST_LIVE_MAPS)
		return td_error_new(TD_E_LIMIT, "more than the limit of %d mappings, or of %d in one process",
				    TD_PERF_MAX_NOTES, MOST_LIVE_MAPS);
	return td_vec_reserve(&process->maps, process->maps.count + more);
}

/** Log the maps from @first to before @last as ending at @ts. Most children never run long enough to matter.
 */
static struct td_error *end_maps(struct replay *replay, const struct process *process, size_t first,
				 size_t last, int64_t ts)
{
	for (size_t i = first; i < last; i++) {
		struct td_timed_map map = process->maps.at[i].map;
		map.end_ts = ts;
		bool lasted = ts == TD_UNKNOWN ? true : ts && ts > map.start_ts;
		if (lasted && (process->has_samples || !process->maps.at[i].is_inherited))
			TD_TRY(td_vec_push(&replay->perf->log.maps, map));
	}
	return NULL;
}

static struct td_error *end_all(struct replay *replay, struct process *process, int64_t ts)
{
	TD_TRY(end_maps(replay, process, 0, process->maps.count, ts));
	td_vec_free(&process->maps);
	return NULL;
}

static struct live_map part_of(struct live_map whole, uint64_t start, uint64_t end, int64_t ts)
{
	whole.map.file_offset += start - whole.map.start;
	whole.map.start = start;
	whole.map.end = end;
	whole.map.start_ts = ts ?: TD_UNKNOWN;
	return whole;
}

/** Put @map over what was there. A mapping of data only uncovers. */
static struct td_error *cover(struct replay *replay, struct process *process, struct td_timed_map map,
			      int64_t ts, bool is_code)
{
	size_t first = td_vec_bisect(live, &process->maps, live->map.end <= map.start);
	size_t last = td_vec_bisect(live, &process->maps, live->map.start < map.end);
	struct live_map parts[3];
	size_t count = 0;
	if (first < last && process->maps.at[first].map.start < map.start)
		parts[count++] =
			part_of(process->maps.at[first], process->maps.at[first].map.start, map.start, ts);
	if (is_code)
		parts[count++] = (struct live_map){ map };
	if (first < last && process->maps.at[last - 1].map.end > map.end)
		parts[count++] =
			part_of(process->maps.at[last - 1], map.end, process->maps.at[last - 1].map.end, ts);
	if (!count && first == last)
		return NULL;
	TD_TRY(end_maps(replay, process, first, last, ts));
	TD_TRY(make_room(replay, process, count));
	struct live_map *at = process->maps.at;
	memmove(at + first + count, at + last, (process->maps.count - last) * sizeof(*at));
	memcpy(at + first, parts, count * sizeof(*at));
	process->maps.count += count - (last - first);
	return NULL;
}

/** The kernel's own mapping is named after a symbol, and has that symbol's address for its offset. */
static void note_kernel(struct td_perf *perf, const struct td_perf_note *note)
{
	struct td_kernel_identity *kernel = &perf->log.kernel;
	if (strncmp(note->text, KERNEL_MAP, strlen(KERNEL_MAP)) != 0)
		return;
	kernel->build_id = note->build_id ?: kernel->build_id;
	if (note->file_offset && note->text[strlen(KERNEL_MAP)]) {
		kernel->anchor = note->text + strlen(KERNEL_MAP);
		kernel->anchor_addr = note->file_offset;
	}
}

static struct td_error *replay_mmap(struct replay *replay, const struct td_perf_note *note)
{
	struct td_perf *perf = replay->perf;
	unsigned mode = note->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (mode == PERF_RECORD_MISC_KERNEL)
		note_kernel(perf, note);
	if (note->tgid <= 0 || mode == PERF_RECORD_MISC_KERNEL || mode >= PERF_RECORD_MISC_GUEST_KERNEL ||
	    note->start + note->size <= note->start)
		return NULL;
	const struct td_string *path = td_strings_find(&perf->texts, note->text, strlen(note->text));
	struct td_timed_map map = {
		.tgid = note->tgid,
		.start_ts = note->ts ?: TD_UNKNOWN,
		.start = note->start,
		.end = note->start + note->size,
		.file_offset = note->file_offset,
		.path = note->text,
		.build_id = note->build_id ?: td_map_get(&perf->build_ids, path->id),
	};
	struct process *process = TD_NEED(process_of(replay, note->tgid));
	return cover(replay, process, map, note->ts, !(note->misc & PERF_RECORD_MISC_MMAP_DATA));
}

static struct td_error *replay_fork(struct replay *replay, const struct td_perf_note *note)
{
	struct process *child = TD_NEED(process_of(replay, note->tgid));
	struct process *parent = TD_NEED(process_of(replay, note->parent_tgid));
	TD_TRY(end_all(replay, child, note->ts));
	TD_TRY(make_room(replay, child, parent->maps.count));
	td_vec_each(live, &parent->maps) {
		struct live_map copy = { live->map, .is_inherited = true };
		copy.map.tgid = note->tgid;
		copy.map.start_ts = note->ts;
		TD_TRY(td_vec_push(&child->maps, copy));
	}
	return NULL;
}

static bool is_exec(const struct td_perf_note *note)
{
	return note->type == PERF_RECORD_COMM && note->misc & PERF_RECORD_MISC_COMM_EXEC;
}

/**
 * Until execve() returns, a sample's user stack is still the old program's. The vdso is the last thing that
 * the call maps, so by the process's next record it has returned.
 */
static struct td_error *find_ends_of_execs(struct replay *replay)
{
	for (size_t i = replay->perf->notes.count; i--;) {
		struct td_perf_note *note = &replay->perf->notes.at[i];
		struct process *process = TD_NEED(process_of(replay, note->tgid));
		note->awaits_return = is_exec(note) && process->after_vdso;
		if (note->awaits_return)
			td_take(process->after_vdso)->ends_old_program = true;
		else if (note->text && !strcmp(note->text, "[vdso]"))
			process->after_vdso = process->later;
		process->later = note;
	}
	return NULL;
}

static struct td_error *end_old_program(struct replay *replay, struct process *process, int64_t ts)
{
	size_t kept = 0;
	for (size_t i = 0; i < process->maps.count; i++)
		if (process->maps.at[i].is_of_old_program)
			TD_TRY(end_maps(replay, process, i, i + 1, ts));
		else
			process->maps.at[kept++] = process->maps.at[i];
	process->maps.count = kept;
	return NULL;
}

static struct td_error *replay_note(struct replay *replay, const struct td_perf_note *note)
{
	struct process *process = td_map_get(&replay->processes, note->tgid);
	if (note->ends_old_program)
		TD_TRY(end_old_program(replay, process, note->ts));
	for (size_t i = 0; is_exec(note) && i < process->maps.count; i++)
		process->maps.at[i].is_of_old_program = true;
	if (is_exec(note) && !note->awaits_return)
		TD_TRY(end_old_program(replay, process, note->ts));
	if (note->type == PERF_RECORD_MMAP || note->type == PERF_RECORD_MMAP2)
		return replay_mmap(replay, note);
	if (note->type == PERF_RECORD_FORK && note->ts && note->tgid > 0 && note->tgid != note->parent_tgid &&
	    !(note->misc & TD_PERF_MISC_NO_MAPS))
		return replay_fork(replay, note);
	return NULL;
}

TD_DEFINE_ORDER(compare_maps, struct td_timed_map, td_compare(a->tgid, b->tgid) ?: td_compare(a->start, b->start) ?: td_compare(a->start_ts, b->start_ts));

struct td_error *td_perf_log_maps(struct td_perf *perf)
{
	td_scoped(replay) struct replay replay = { perf };
	td_map_each(slot, &perf->threads) {
		const struct td_perf_thread *thread = slot->value;
		struct process *process =
			TD_NEED(process_of(&replay, td_perf_global_pid(perf, thread->tgid)));
		process->has_samples = true;
	}
	TD_TRY(find_ends_of_execs(&replay));
	td_vec_each(note, &perf->notes)
		TD_TRY(replay_note(&replay, note));
	td_map_each(slot, &replay.processes)
		TD_TRY(end_all(&replay, slot->value, TD_UNKNOWN));
	td_vec_sort(&perf->log.maps, compare_maps);
	return NULL;
}

/** How many of the log's maps come before one of @tgid that starts at @start after @ts. */
static size_t count_up_to(const struct td_perf *perf, int32_t tgid, uint64_t start, int64_t ts)
{
	const struct td_timed_map key = { tgid, ts, .start = start };
	return td_vec_bisect(map, &perf->log.maps, compare_maps(map, &key) <= 0);
}

const struct td_timed_map *td_perf_find_map(const struct td_perf *perf, int32_t tgid, int64_t ts,
					    uint64_t addr)
{
	// Maps with one start follow each other in time, so only the latest of them can hold.
	for (size_t at = count_up_to(perf, tgid, addr, ts); at && perf->log.maps.at[at - 1].tgid == tgid;) {
		const struct td_timed_map *map = &perf->log.maps.at[at - 1];
		if (map->start_ts > ts)
			at = count_up_to(perf, tgid, map->start, ts);
		else if (map->end_ts == TD_UNKNOWN || ts < map->end_ts)
			return addr < map->end ? map : NULL;
		else
			at = map->start ? count_up_to(perf, tgid, map->start - 1, ts) : 0;
	}
	return NULL;
}

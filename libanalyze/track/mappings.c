/*
 * Fills mapping and td_build_id. perf logs mappings with their times. Otherwise a process has one snapshot,
 * and its execs and its pid's reuse tell when that holds.
 */
#include "symbol/maps.h"
#include "track/tracker.h"

struct process {
	int32_t tgid;
	td_mappings maps;
	td_images images;
	int64_t last_end_ts; // of the latest thread with this pid that is over
};

struct mappings {
	struct td_tracker base;
	struct td_arena arena;
	struct td_map by_tgid;
	TD_VEC(struct process *) processes;
};

struct lifetime {
	bool ran_exec;
};

static struct td_error *get_process(struct mappings *mappings, int32_t tgid, struct process **process)
{
	*process = td_map_get(&mappings->by_tgid, tgid);
	if (*process)
		return NULL;
	*process = TD_NEED(td_arena_alloc(&mappings->arena, sizeof(**process)));
	**process = (struct process){ .tgid = tgid, .last_end_ts = TD_UNKNOWN };
	TD_TRY(td_vec_push(&mappings->processes, *process));
	return td_map_put(&mappings->by_tgid, tgid, *process);
}

static struct td_error *add_recorded(struct mappings *mappings, const struct td_recorded_map *map)
{
	struct process *process;
	TD_TRY(get_process(mappings, map->tgid, &process));
	const struct td_string *path = TD_NEED(td_tracker_text(&mappings->base, td_bytes_of(map->path)));
	return td_vec_push(&process->maps, (struct td_mapping){ map->start, map->end, TD_UNKNOWN, TD_UNKNOWN,
								TD_UNKNOWN, path->text });
}

static struct td_error *replace_from_file(struct mappings *mappings, const char *option)
{
	td_scoped(vec) td_mappings maps = { 0 };
	int32_t tgid;
	TD_TRY(td_maps_read(option, &mappings->arena, &tgid, &maps));
	struct process *process;
	TD_TRY(get_process(mappings, tgid, &process));
	td_vec_free(&process->maps);
	process->maps = maps;
	maps.at = NULL;
	return NULL;
}

static struct td_error *start(struct td_tracker *tracker)
{
	struct mappings *mappings = (struct mappings *)tracker;
	td_vec_each(map, &tracker->info->maps)
		TD_TRY(add_recorded(mappings, map));
	for (const char *const *option = tracker->options->maps; option && *option; option++)
		TD_TRY(replace_from_file(mappings, *option));
	return NULL;
}

static struct td_error *on_exec(struct td_tracker *tracker, const struct td_visit *visit)
{
	const struct td_record *record = &visit->event->record;
	struct process *process = td_map_get(&((struct mappings *)tracker)->by_tgid, record->pid);
	if (!process || !td_same_clock(tracker, record->buffer, td_switch_buffer(tracker)))
		return NULL;
	((struct lifetime *)td_thread_slot(tracker, visit->thread))->ran_exec = true;
	struct td_bytes filename = td_visit_string(visit, 0);
	const struct td_string *name = filename.data ? td_tracker_text(tracker, filename) : NULL;
	return td_vec_push(&process->images, (struct td_image){ record->ts, name ? name->text : NULL });
}

static struct td_error *thread_end(struct td_tracker *tracker, struct td_thread *thread)
{
	struct process *process = td_map_get(&((struct mappings *)tracker)->by_tgid, thread->pid);
	if (!process)
		return NULL;
	const struct lifetime *lifetime = td_thread_slot(tracker, thread);
	struct td_image image = {
		.ts = thread->start_ts == TD_UNKNOWN ? process->last_end_ts : thread->start_ts,
		.name = thread->comm && !lifetime->ran_exec ? thread->comm->text : NULL,
		.new_process = true,
	};
	process->last_end_ts = thread->end_ts;
	return td_vec_push(&process->images, image);
}

static struct td_error *write_logged(struct mappings *mappings, struct td_sink *sink)
{
	struct td_sink *id_sink;
	TD_TRY(td_loader_sink(mappings->base.options->loader, "td_build_id", &id_sink));
	td_vec_each(map, &mappings->base.info->tasks->maps) {
		if (td_map_get(&mappings->by_tgid, map->tgid)) // the user gave others
			continue;
		const struct td_string *path =
			TD_NEED(td_tracker_text(&mappings->base, td_bytes_of(map->path)));
		struct td_value row[TD_MAPPING_COLUMNS];
		td_mapping_cells(map->tgid,
				 &(struct td_mapping){ map->start, map->end, (int64_t)map->file_offset,
						       map->start_ts, map->end_ts, path->text },
				 row);
		TD_TRY(td_sink_append(sink, row, td_countof(row)));
		if (map->build_id)
			TD_TRY(td_sink_append(
				id_sink, TD_ROW(td_integer(map->tgid), td_integer_if_known(map->start_ts),
						td_integer((int64_t)map->start), td_text(map->build_id))));
	}
	return NULL;
}

static struct td_error *finish(struct td_tracker *tracker)
{
	struct td_sink *sink;
	TD_TRY(td_loader_sink(tracker->options->loader, "mapping", &sink));
	td_vec_each(each, &((struct mappings *)tracker)->processes) {
		struct process *process = *each;
		td_maps_set_times(&process->maps, &process->images);
		td_vec_each(mapping, &process->maps) {
			struct td_value row[TD_MAPPING_COLUMNS];
			td_mapping_cells(process->tgid, mapping, row);
			TD_TRY(td_sink_append(sink, row, td_countof(row)));
		}
	}
	return tracker->info->tasks ? write_logged((struct mappings *)tracker, sink) : NULL;
}

static void release(struct td_tracker *tracker)
{
	struct mappings *mappings = (struct mappings *)tracker;
	td_vec_each(process, &mappings->processes) {
		td_vec_free(&(*process)->maps);
		td_vec_free(&(*process)->images);
	}
	td_vec_free(&mappings->processes);
	td_map_free(&mappings->by_tgid);
	td_arena_free(&mappings->arena);
}

const struct td_tracker_class td_mapping_tracker = {
	.size = sizeof(struct mappings),
	.thread_size = sizeof(struct lifetime),
	.subscriptions =
		(const struct td_subscription[]){
			{ .system = "sched",
			  .name = "sched_process_exec",
			  .fields = { "filename" },
			  .handle = on_exec },
			{ 0 },
		},
	.start = start,
	.thread_end = thread_end,
	.finish = finish,
	.free = release,
};

#include "export/perfetto_slices.h"

#include "base/heap.h"

#include <inttypes.h>

enum {
	NESTING_LANES = 8, // each slice is tried on all of these
};

/* A track, with the ends of the slices that are open on it, outermost first. */
struct lane {
	uint64_t track;
	TD_VEC(int64_t) ends;
};

/* A further track, which holds one slice at a time. */
struct spare_lane {
	uint64_t track;
	int64_t end;
};

struct owner {
	TD_VEC(struct lane) lanes;
	TD_VEC(struct spare_lane) spares; // a heap, with the first to become free on top
};

static bool ends_sooner(const void *context, const struct spare_lane *a, const struct spare_lane *b)
{
	(void)context;
	return a->end < b->end;
}

TD_DEFINE_HEAP(spares, struct spare_lane, ends_sooner)

static void free_owners(struct td_map *owners)
{
	td_map_each(slot, owners) {
		struct owner *owner = slot->value;
		td_vec_each(lane, &owner->lanes)
			td_vec_free(&lane->ends);
		td_vec_free(&owner->lanes);
		td_vec_free(&owner->spares);
	}
	td_map_free(owners);
}

void td_drop_slice_writer(struct td_slice_writer *writer)
{
	free_owners(&writer->of_thread);
	free_owners(&writer->of_cpu);
	td_arena_free(&writer->arena);
}

static bool is_threads(const struct td_slice_writer *writer, const struct td_perfetto_slice *slice)
{
	return slice->utid != TD_UNKNOWN && td_perfetto_thread(writer->perfetto, slice->utid)->pid > 0;
}

static struct td_error *add_track(struct td_slice_writer *writer, const struct td_perfetto_slice *slice,
				  uint64_t *uuid)
{
	struct td_perfetto_track track = { slice->ts, .name = writer->kind };
	if (is_threads(writer, slice)) {
		track.parent = td_perfetto_thread_track(slice->utid);
		return td_perfetto_add_track(writer->perfetto, track, uuid);
	}
	track.name = writer->group_name ?: writer->kind;
	if (!writer->group)
		TD_TRY(td_perfetto_add_track(writer->perfetto, track, &writer->group));
	char name[96];
	track.parent = writer->group;
	if (slice->cpu != TD_UNKNOWN) {
		snprintf(name, sizeof(name), "%.64s on CPU %" PRId64, writer->cpu_prefix ?: writer->kind,
			 slice->cpu);
		track.rank = slice->cpu;
		track.name = name;
	}
	return td_perfetto_add_track(writer->perfetto, track, uuid);
}

static struct td_error *take_spare_lane(struct td_slice_writer *writer, struct owner *owner,
					const struct td_perfetto_slice *slice, uint64_t *track)
{
	if (owner->spares.count && owner->spares.at->end <= slice->ts) {
		*track = owner->spares.at->track;
		spares_sift(NULL, owner->spares.at, owner->spares.count, 0,
			    (struct spare_lane){ *track, slice->end });
		return NULL;
	}
	TD_TRY(add_track(writer, slice, track));
	TD_TRY(td_vec_push(&owner->spares, (struct spare_lane){ *track, slice->end }));
	for (size_t at = owner->spares.count / 2; at; at /= 2) // its ancestors, counted from 1
		spares_sift(NULL, owner->spares.at, owner->spares.count, at - 1, owner->spares.at[at - 1]);
	return NULL;
}

static bool fits(const struct td_slice_writer *writer, struct lane *lane,
		 const struct td_perfetto_slice *slice)
{
	while (lane->ends.count && lane->ends.at[lane->ends.count - 1] <= slice->ts)
		lane->ends.count--;
	return !lane->ends.count || (!writer->flat && slice->end <= lane->ends.at[lane->ends.count - 1]);
}

static struct td_error *take_lane(struct td_slice_writer *writer, const struct td_perfetto_slice *slice,
				  uint64_t *track)
{
	bool of_thread = is_threads(writer, slice);
	struct owner *owner =
		TD_NEED(td_arena_item(&writer->arena, of_thread ? &writer->of_thread : &writer->of_cpu,
				      of_thread ? slice->utid : slice->cpu, sizeof(*owner)));
	size_t at = 0;
	while (at < owner->lanes.count && !fits(writer, &owner->lanes.at[at], slice))
		at++;
	if (at == NESTING_LANES)
		return take_spare_lane(writer, owner, slice, track);
	TD_TRY(td_vec_extend(&owner->lanes, at + 1));
	struct lane *lane = &owner->lanes.at[at];
	if (!lane->track)
		TD_TRY(add_track(writer, slice, &lane->track));
	*track = lane->track;
	return td_vec_push(&lane->ends, slice->end);
}

/* The end is written at once. Perfetto sorts by time, and closes the innermost slice that is open then. */
struct td_error *td_slice_write(struct td_slice_writer *writer, const struct td_perfetto_slice *slice)
{
	struct td_perfetto *perfetto = writer->perfetto;
	td_scoped(buf) struct td_buf remarked = { 0 };
	if (slice->remark)
		td_buf_printf(&remarked, "%s (%s)", slice->name, slice->remark);
	uint64_t track = 0;
	TD_TRY(td_buf_check(&remarked) ?: take_lane(writer, slice, &track));
	td_perfetto_begin_event(perfetto, slice->ts, track, PF_SLICE_BEGIN);
	td_proto_text(&perfetto->out, PF_EVENT_NAME, remarked.data ?: slice->name);
	td_proto_text(&perfetto->out, PF_EVENT_CATEGORY, writer->kind);
	td_perfetto_annotate(perfetto, "value", slice->value);
	td_perfetto_annotate(perfetto, "self_dur", slice->self_dur);
	TD_TRY(td_perfetto_end_packet(perfetto));
	td_perfetto_begin_event(perfetto, slice->end, track, PF_SLICE_END);
	return td_perfetto_end_packet(perfetto);
}

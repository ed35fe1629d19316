/* A process's mappings: reading a saved /proc/PID/maps, and telling when a snapshot of them holds. */
#pragma once

#include "base/arena.h"
#include "base/value.h"
#include "base/vec.h"

struct td_mapping {
	uint64_t start, end;
	int64_t file_offset; // TD_UNKNOWN in a map that trace-cmd recorded
	int64_t start_ts, end_ts; // TD_UNKNOWN where open
	const char *path; // stored text
	const char *build_id; // in hex, or NULL
};

typedef TD_VEC(struct td_mapping) td_mappings;
typedef TD_VEC(uint64_t) td_addresses;

/** Every mapping holds at TD_UNKNOWN. */
static inline bool td_mapping_holds_at(const struct td_mapping *mapping, int64_t ts)
{
	return ts == TD_UNKNOWN ||
	       (ts >= mapping->start_ts && (mapping->end_ts == TD_UNKNOWN || ts < mapping->end_ts));
}

/** Append the named mappings of @text, which is /proc/PID/maps or smaps. Paths are kept in @arena. */
struct td_error *td_maps_parse(const char *text, size_t size, struct td_arena *arena, td_mappings *maps);
/** Read the file of an @option that is "PID=FILE". */
struct td_error *td_maps_read(const char *option, struct td_arena *arena, int32_t *pid, td_mappings *maps);

/** A program that a pid ran, from an exec or from the start of a process. */
struct td_image {
	int64_t ts; // TD_UNKNOWN if from before the trace
	const char *name; // its path or its comm, as stored text; NULL if unknown
	bool new_process;
};

typedef TD_VEC(struct td_image) td_images;

/** Give @maps, which are one snapshot, the times of the image that it was taken of. Sorts @images. */
void td_maps_set_times(td_mappings *maps, td_images *images);

enum {
	TD_MAPPING_COLUMNS = 7,
};

/** The cells of a row of the mapping table. */
void td_mapping_cells(int64_t tgid, const struct td_mapping *mapping,
		      struct td_value row[TD_MAPPING_COLUMNS]);

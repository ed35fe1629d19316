/*
 * What one track shows of a window that is cut into steps of a few pixels. A row that lasts a step or more is
 * an item of its own. The shorter rows that start in one step of one lane make one item together.
 */
#pragma once

#include "view/call.h"

struct td_view_window {
	int64_t from, to, step;
	int64_t effort; // scales how many rows may be read before a track is sampled
};

enum {
	TD_LANE_MAIN = 0,
	TD_LANE_EVENTS = 1,
	TD_LANES_OF_KIND = 100, // a span's lane is its depth, after this many for each kind up to its own
	TD_ANY_DEPTH = TD_LANES_OF_KIND - 1, // in a request; spans that deep are drawn in the lane above
};

/** What a row's time counts as in an item. */
enum td_view_tone {
	TD_VIEW_BUSY,
	TD_VIEW_WAITING, // for a CPU
	TD_VIEW_BLOCKED,
	TD_VIEW_QUIET, // idle or asleep
};

struct td_view_item {
	int64_t ts, end;
	int64_t lane;
	const char *label; // equal labels have one address
	double value; // like the label, of the longest row that is not quiet; NAN if unknown
	enum td_quality quality;
	enum td_view_tone tone;
	bool open; // its end was not seen
	// The strip fills these in:
	bool sampled; // it stands for rows that were not read, too
	double low, high;
	int64_t count, longest;
	int64_t seen, times[TD_VIEW_QUIET]; // of its rows: in all, and with each other tone
};

static inline int64_t td_view_span_lane(enum td_span_kind kind, int64_t depth)
{
	return ((int64_t)kind + 1) * TD_LANES_OF_KIND + td_min(td_max(depth, 0), TD_ANY_DEPTH - 1);
}

/** All zeros, with a window, is empty. */
struct td_view_strip {
	const struct td_view_window *window;
	TD_VEC(struct td_view_item) items;
	struct td_map merged; // from a lane and a step to the item's position, from 1
	bool sampled;
};

void td_view_strip_free(struct td_view_strip *strip);
#define td_drop_strip td_view_strip_free

/** Add a @row, if it touches the window. */
struct td_error *td_view_strip_add(struct td_view_strip *strip, const struct td_view_item *row);
/** Mark the item of @lane in the step of @ts as sampled: the rows before @ts in that step were skipped. */
void td_view_strip_skip(struct td_view_strip *strip, int64_t lane, int64_t ts);

/** The labels of one answer, which its items give by position. All zeros is empty. */
struct td_view_labels {
	TD_VEC(const char *) all;
	struct td_map positions;
};

void td_view_labels_free(struct td_view_labels *labels);
#define td_drop_labels td_view_labels_free

/** Write an array for each item; page/tracks/data.js reads them. */
struct td_error *td_view_strip_put(const struct td_view_strip *strip, struct td_view_labels *labels,
				   struct td_buf *out);

/** Reads a window's rows from late to early, and skips to the next step whenever it has read its share. */
struct td_view_walk {
	const struct td_view_window *window;
	int64_t reach; // how long before the window a row can start; TD_UNKNOWN if rows never overlap
	int64_t allowance, share; // of rows at the least effort: to begin with, and for each step
	struct td_error *(*seek)(void *context, int64_t before, struct td_reading *reading);
	struct td_error *(*visit)(void *context, const struct td_timeline_row *row);
	void (*skip)(void *context, int64_t ts); // as td_view_strip_skip()
	void *context;
};

struct td_error *td_view_walk(const struct td_view_walk *walk);

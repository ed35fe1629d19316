/* The readers of the built-in kinds. Each is the read of a struct td_latency_kind. */
#pragma once

#include "model/samples/feed.h"

struct td_error *td_feed_waits(struct td_feed *feed);
struct td_error *td_feed_wakeups(struct td_feed *feed);
struct td_error *td_feed_preemptions(struct td_feed *feed);
struct td_error *td_feed_timer_wakeups(struct td_feed *feed);
struct td_error *td_feed_cycles(struct td_feed *feed);
struct td_error *td_feed_sleeps(struct td_feed *feed);
struct td_error *td_feed_blocks(struct td_feed *feed);
struct td_error *td_feed_stops(struct td_feed *feed);
struct td_error *td_feed_slices(struct td_feed *feed);
/** Those of the kind's own name. */
struct td_error *td_feed_spans(struct td_feed *feed);
struct td_error *td_feed_timerlat(struct td_feed *feed);
struct td_error *td_feed_osnoise(struct td_feed *feed);

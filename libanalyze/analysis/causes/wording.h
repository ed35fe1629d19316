/* The pieces that verdicts and findings are written with. */
#pragma once

#include "model/history.h"

#include <inttypes.h>

/* For printf(): "name (pid)" of anything that has a comm and a pid, and times in a history's unit. */
#define TD_WHO "%s (%" PRId64 ")"
#define td_who_of(thread) (thread)->comm, (thread)->pid
/* "name (pid), priority 19 (rt 80)": td_who_of(), and then td_priority_text(). */
#define TD_WHO_WITH_PRIORITY TD_WHO ", priority %s"
#define td_dur_of(history, dur) td_duration_text(dur, (history)->ticks).text
#define td_time_of(history, ts) td_time_text(ts, (history)->ticks).text

/** "19 (rt 80)" */
struct td_short_text td_priority_text(int64_t priority);
/** "94%"; never 0% or 100% unless that is exact. */
struct td_short_text td_share_text(int64_t part, int64_t whole);
/** "tool trace.dat", quoted for a shell. */
void td_put_command(struct td_buf *out, const char *tool, const char *trace);
/** "tdshow trace.dat --from T --to T" */
void td_put_show_command(struct td_buf *out, const struct td_history *history, int64_t from, int64_t to);
/** "tdwhy trace.dat", with its --host if it has one. */
void td_put_tdwhy(struct td_buf *out, const struct td_history *history);
/** "tdwhy trace.dat --pid N --at T" */
void td_put_why_command(struct td_buf *out, const struct td_history *history, int64_t pid, int64_t ts);
/** Append a thread's name without what differs between equal threads: "kworker/1:2" is "kworker/N:N". */
void td_put_family(struct td_buf *out, const char *comm);
/** Move what @buf holds to @arena, and empty it. */
struct td_error *td_keep_words(struct td_arena *arena, struct td_buf *buf, const char **kept);

/** Replace *@text, unless it is NULL, by its copy in @arena. */
struct td_error *td_keep_copy(struct td_arena *arena, const char **text);

/* One connection to one machine's trace, and what it has learnt. It serves one request at a time. */
#pragma once

#include "model/database/db.h"
#include "model/threads.h"
#include "model/timeline.h"

#include <pthread.h>
#include <td/view.h>

struct td_view_session {
	pthread_mutex_t lock;
	struct td_db *db;
	struct td_model *model;
	const struct td_view_request *request; // that it serves now
	int64_t asked_at; // when that was last asked whether it is still wanted

	struct td_map threads; // by utid, each under the name that it was last asked for
	struct td_arena arena;
	td_event_readers events;
	TD_VEC(size_t) sample_lanes; // for each kind of tdlat, 1 + its number of lanes; 0 until it is read
};

/** Connect again to the file of @db. @configure may be NULL. */
struct td_error *td_view_session_open(struct td_db *db, struct td_error *(*configure)(struct td_db *db),
				      struct td_view_session **session);
void td_view_session_close(struct td_view_session *session);

/** A thread as it was at some time. */
struct td_view_thread {
	struct td_thread_row row;
	const char *label; // "comm (pid)"
};

/** It lasts until the next call. */
struct td_error *td_view_thread(struct td_view_session *session, int64_t utid, int64_t ts,
				const struct td_view_thread **thread);
/** The readers of the session's events. */
struct td_error *td_view_event_readers(struct td_view_session *session, const td_event_readers **readers);

/* Threads, and the name that each had at a time. */
#pragma once

#include "model/model.h"

struct td_thread_row {
	int64_t utid, pid, tgid, start_ts, end_ts, parent_utid;
	const char *comm;
	bool is_idle;
	int64_t named_from,
		named_until; // from td_model_thread_at(): when comm holds; TD_UNKNOWN has no limit
};

typedef TD_VEC(struct td_thread_row) td_thread_list;

/** Under its last name. Its utid is TD_UNKNOWN if there is no such thread, here and below. */
struct td_error *td_model_thread(struct td_model *model, int64_t utid, struct td_thread_row *thread);
/** Under the name that it had at @ts; before its first known name, under that. */
struct td_error *td_model_thread_at(struct td_model *model, int64_t utid, int64_t ts,
				    struct td_thread_row *thread);
/** The thread that had @pid at @ts, or else the first that had it. */
struct td_error *td_model_thread_with_pid(struct td_model *model, int64_t pid, int64_t ts,
					  struct td_thread_row *thread);
/** Append every thread, by utid, under its last name. */
struct td_error *td_model_threads(struct td_model *model, td_thread_list *threads);

struct td_name_row {
	int64_t utid, ts;
	const char *comm;
};

typedef TD_VEC(struct td_name_row) td_name_list;

/** Append every name of every thread, by utid and then by time: for callers that name millions of rows. */
struct td_error *td_model_names(struct td_model *model, td_name_list *names);
/** What td_model_thread_at() gives, from td_model_names(). NULL if the thread has no name. */
const char *td_name_at(const td_name_list *names, int64_t utid, int64_t ts);

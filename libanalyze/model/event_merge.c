#include "model/event_merge.h"

#include "base/heap.h"

/* SQLite walks the list of all open cursors to open or close one. So with more statements than this, some
 * rest. */
enum {
	MOST_OPEN = 256,
};

static bool comes_first(const void *merge, const struct td_merged_rows *a, const struct td_merged_rows *b)
{
	int order = td_compare(a->ts, b->ts) ?: td_compare(a->eid, b->eid);
	return ((const struct td_event_merge *)merge)->backward ? order > 0 : order < 0;
}

TD_DEFINE_HEAP(merged, struct td_merged_rows, comes_first)

static bool step(struct td_merged_rows *cursor, struct td_error **error)
{
	if (!td_sql_next(cursor->rows, error))
		return false;
	cursor->ts = sqlite3_column_int64(cursor->rows, 0);
	cursor->eid = sqlite3_column_int64(cursor->rows, 1);
	if (cursor->rests)
		sqlite3_reset(cursor->rows);
	return true;
}

struct td_error *td_event_merge_add(struct td_event_merge *merge, sqlite3_stmt *rows, void *owner)
{
	struct td_merged_rows cursor = { .rows = rows,
					 .owner = owner,
					 .rests = merge->can_resume && merge->heap.count >= MOST_OPEN };
	struct td_error *error = NULL;
	return step(&cursor, &error) ? td_vec_push(&merge->heap, cursor) : error;
}

void td_event_merge_start(struct td_event_merge *merge)
{
	merged_order(merge, merge->heap.at, merge->heap.count);
}

struct td_error *td_event_merge_wake(struct td_event_merge *merge)
{
	const struct td_merged_rows *first = merge->heap.at;
	if (!first->rests)
		return NULL;
	struct td_error *error =
		td_sql_bind(first->rows, TD_ROW(td_integer(first->ts), td_integer(first->eid)));
	if (!error && !td_sql_next(first->rows, &error) && !error)
		return td_error_new(TD_E_CORRUPT, "an event is gone that was there a moment ago");
	return error;
}

struct td_error *td_event_merge_advance(struct td_event_merge *merge)
{
	struct td_merged_rows first = merge->heap.at[0];
	struct td_error *error = NULL;
	if (step(&first, &error))
		merged_sift(merge, merge->heap.at, merge->heap.count, 0, first);
	else
		merged_pop(merge, merge->heap.at, &merge->heap.count);
	return error;
}

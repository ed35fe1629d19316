/* The viewer's page and the answers to its requests, for a program that speaks HTTP. See docs/view.md. */
#ifndef TD_VIEW_H
#define TD_VIEW_H

#include <td/db.h>

struct td_view_options {
	size_t size;
	struct td_db *host; // the trace of the machine that the viewed one ran on; or NULL
	/** Optional: prepare each further connection that the view opens to the viewed trace. */
	struct td_error *(*configure)(struct td_db *db);
};

struct td_view;

/** @db and the host must outlive the view, which never writes to them. @options may be NULL. */
TD_API struct td_error *td_view_open(struct td_db *db, const struct td_view_options *options,
				     struct td_view **view);
/** NULL is fine. No answer may be in progress. */
TD_API void td_view_close(struct td_view *view);

/** The fragment, to be freed, of the URL that shows the time @at and the threads @pids. Either may be NULL.
 */
TD_API struct td_error *td_view_link(struct td_view *view, const char *at, const char *pids, char **fragment);

/** Paths and parameters are private to the page, and change between releases. */
struct td_view_request {
	size_t size;
	const char *path; // relative to the page, which is ""
	const char *(*parameter)(void *context, const char *name); // NULL if it was not given
	bool (*abandoned)(void *context); // optional: true cancels the work
	void *context;
};

/**
 * Any number of threads may ask at once. The caller frees *@body, and must already have checked that the
 * request is the user's own.
 */
TD_API struct td_error *td_view_answer(struct td_view *view, const struct td_view_request *request,
				       const char **media_type, char **body, size_t *body_size);

#endif

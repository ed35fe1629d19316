#include "format/tep.h"

#include "base/buf.h"

#include <pthread.h>

static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;

void td_tep_lock(void)
{
	pthread_mutex_lock(&parser_lock);
	tep_set_loglevel(TEP_LOG_NONE);
}

void td_tep_unlock(void)
{
	pthread_mutex_unlock(&parser_lock);
}

struct td_error *td_tep_parse(struct tep_handle *tep, const char *system, const char *name, unsigned id,
			      const char *field_lines, struct tep_event **event)
{
	// The empty line is an empty list of common fields. Print formats crash some versions.
	td_scoped(buf) struct td_buf text = { 0 };
	td_buf_printf(&text, "name: %s\nID: %u\nformat:\n\n%s\nprint fmt: \"\"\n", name, id, field_lines);
	TD_TRY(td_buf_check(&text));

	td_tep_lock();
	enum tep_errno status = tep_parse_format(tep, event, text.data, text.size, system);
	td_tep_unlock();
	if (status == TEP_ERRNO__MEM_ALLOC_FAILED)
		return td_error_nomem();
	if (status || ((*event)->flags & TEP_EVENT_FL_FAILED))
		*event = NULL;
	return NULL;
}

#include "format/tep.h"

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

#include "record/pfm.h"

#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>

/* It keeps its state in globals. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

bool td_pfm_encode(const char *name, struct perf_event_attr *attr)
{
	struct perf_event_attr found = { .size = sizeof(found) };
	pfm_perf_encode_arg_t request = { .attr = &found, .size = sizeof(request) };
	pthread_mutex_lock(&lock);
	bool known = pfm_initialize() == PFM_SUCCESS &&
		     pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request) ==
			     PFM_SUCCESS;
	pthread_mutex_unlock(&lock);
	if (!known)
		return false;
	// The two headers may differ in their later members, but never in these.
	attr->type = found.type;
	attr->config = found.config;
	attr->config1 = found.config1;
	attr->config2 = found.config2;
	attr->exclude_user |= found.exclude_user;
	attr->exclude_kernel |= found.exclude_kernel;
	return true;
}

#include "analysis/causes/thread_roles.h"

#include "model/history.h"

#include <ctype.h>

bool td_is_bound_kernel_thread(const char *comm)
{
	const char *slash = comm ? strchr(comm, '/') : NULL;
	return slash && isdigit((unsigned char)slash[1]);
}

bool td_sleep_is_idle(const char *state, const char *comm)
{
	if (state[0] == 'S')
		return td_is_bound_kernel_thread(comm);
	return state[0] != 'D';
}

bool td_is_urgent(int64_t priority, const char *comm)
{
	bool housekeeper = priority == TD_FIRST_NORMAL_PRIORITY - 2 && comm &&
			   (td_is_bound_kernel_thread(comm) || strncmp(comm, "rcu_", strlen("rcu_")) == 0);
	return td_is_realtime(priority) && !housekeeper;
}

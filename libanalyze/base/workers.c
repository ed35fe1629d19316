#include "base/workers.h"

#include "base/scope.h"

#include <pthread.h>
#include <sched.h>

enum {
	MAX_HELPERS = 63,
};

struct job {
	struct td_error *(*work)(void *context);
	void *context;
};

unsigned td_core_count(void)
{
	cpu_set_t allowed;
	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		return CPU_COUNT(&allowed);
	long online = sysconf(_SC_NPROCESSORS_ONLN);
	return online > 0 ? online : 1;
}

static void *start(void *argument)
{
	const struct job *job = argument;
	return job->work(job->context);
}

struct td_error *td_workers_run(unsigned count, struct td_error *(*work)(void *context), void *context)
{
	struct job job = { work, context };
	pthread_t helpers[MAX_HELPERS];
	unsigned started = 0;
	while (started + 1 < count && started < MAX_HELPERS &&
	       pthread_create(&helpers[started], NULL, start, &job) == 0)
		started++;
	struct td_error *first = work(context);
	while (started) {
		void *error = NULL;
		pthread_join(helpers[--started], &error);
		if (first)
			td_error_free(error);
		else
			first = error;
	}
	return first;
}

void *td_alloc_apart(size_t size)
{
	const size_t line_pair = 128; // which processors fetch together
	size = (size / line_pair + 1) * line_pair;
	void *memory = aligned_alloc(line_pair, size);
	return memory ? memset(memory, 0, size) : NULL;
}

#include "base/workers.h"

#include "base/scope.h"

#include <sched.h>

enum {
	MAX_WORKERS = 64,
};

unsigned td_core_count(void)
{
	cpu_set_t allowed;
	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		return CPU_COUNT(&allowed);
	long online = sysconf(_SC_NPROCESSORS_ONLN);
	return online > 0 ? online : 1;
}

static void *run(void *argument)
{
	struct td_background *background = argument;
	background->error = background->work(background->context);
	return NULL;
}

void td_background_start(struct td_background *background, bool worthwhile,
			 struct td_error *(*work)(void *context), void *context)
{
	*background = (struct td_background){ work, context };
	background->running = worthwhile && pthread_create(&background->thread, NULL, run, background) == 0;
	if (!background->running)
		run(background);
}

struct td_error *td_background_finish(struct td_background *background)
{
	if (background->running)
		pthread_join(background->thread, NULL);
	background->running = false;
	return td_take(background->error);
}

struct td_error *td_workers_run(unsigned count, struct td_error *(*work)(void *context), void *context)
{
	struct td_background workers[MAX_WORKERS];
	unsigned started = 0;
	// The last one, or the first that gets no thread, runs on the caller's.
	do
		td_background_start(&workers[started], started + 1 < td_min(count, (unsigned)MAX_WORKERS),
				    work, context);
	while (workers[started++].running);
	struct td_error *first = NULL;
	while (started) {
		td_scoped(error) struct td_error *error = td_background_finish(&workers[--started]);
		first = first ?: td_take(error);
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

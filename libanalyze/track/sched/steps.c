#include "track/sched/steps.h"

#include "base/file.h"

enum {
	MOST_PLACES_BACK = 64,
	SPOOLED_AT_ONCE = 256,
	SORT_MEMORY = 512 << 10,
};

struct lane {
	TD_VEC(struct td_step) recent; // in order, and after all that are spooled
	struct td_spool spool;
};

struct td_steps {
	struct td_scratch scratch;
	struct td_sorter *late; // by CPU and time
	// While they are drained:
	td_step_visitor *visit;
	void *context;
	unsigned cpu;
	struct td_row unread; // of that CPU's spool

	unsigned cpu_count;
	struct lane lanes[];
};

struct td_error *td_steps_new(unsigned cpu_count, struct td_steps **steps)
{
	struct td_steps *made = TD_NEED(*steps = calloc(1, sizeof(*made) + cpu_count * sizeof(struct lane)));
	td_scratch_init(&made->scratch, td_temporary_folder());
	made->cpu_count = cpu_count;
	for (unsigned cpu = 0; cpu < cpu_count; cpu++)
		made->lanes[cpu].spool.scratch = &made->scratch;
	return td_sorter_new(&made->scratch, SORT_MEMORY, &made->late);
}

void td_steps_free(struct td_steps *steps)
{
	if (!steps)
		return;
	for (unsigned cpu = 0; cpu < steps->cpu_count; cpu++) {
		td_vec_free(&steps->lanes[cpu].recent);
		td_spool_free(&steps->lanes[cpu].spool);
	}
	td_sorter_free(steps->late);
	td_scratch_free(&steps->scratch);
	free(steps);
}

static struct td_error *spool_first(struct lane *lane, size_t count)
{
	if (!count)
		return NULL;
	TD_TRY(td_spool_add(&lane->spool, NULL, 0, lane->recent.at, count * sizeof(struct td_step)));
	lane->recent.count -= count;
	memmove(lane->recent.at, lane->recent.at + count, lane->recent.count * sizeof(struct td_step));
	return NULL;
}

static __attribute__((noinline)) struct td_error *add_late(struct td_steps *steps, unsigned cpu,
							   struct td_step step)
{
	return td_sorter_add(steps->late, &(struct td_key){ { cpu, step.ts } },
			     (struct td_row){ (const uint8_t *)&step, sizeof(step) });
}

struct td_error *td_steps_add(struct td_steps *steps, unsigned cpu, struct td_step step)
{
	struct lane *lane = &steps->lanes[cpu];
	TD_TRY(td_vec_reserve(&lane->recent, lane->recent.count + 1));
	struct td_step *recent = lane->recent.at;
	size_t at = lane->recent.count;
	if (at && step.ts < recent[at - 1].ts && at >= MOST_PLACES_BACK &&
	    step.ts < recent[at - MOST_PLACES_BACK].ts)
		return add_late(steps, cpu, step);
	for (; at && step.ts < recent[at - 1].ts; at--)
		recent[at] = recent[at - 1];
	recent[at] = (struct td_step){ step.ts, step.change, step.threads, step.quality };
	return ++lane->recent.count < SPOOLED_AT_ONCE + MOST_PLACES_BACK ? NULL
									 : spool_first(lane, SPOOLED_AT_ONCE);
}

/* The start of @steps that comes before @ts. */
static struct td_row steps_before(struct td_row steps, int64_t ts)
{
	struct td_row before = { steps.bytes, 0 };
	for (struct td_step step; before.size < steps.size; before.size += sizeof(step)) {
		memcpy(&step, steps.bytes + before.size, sizeof(step));
		if (step.ts >= ts)
			break;
	}
	return before;
}

/* Visit the spooled steps that come before @ts on @cpu. */
static struct td_error *visit_until(struct td_steps *steps, unsigned cpu, int64_t ts)
{
	struct td_row *unread = &steps->unread;
	while (steps->cpu <= cpu && steps->cpu < steps->cpu_count) {
		struct td_spool *spool = &steps->lanes[steps->cpu].spool;
		if (!unread->size)
			TD_TRY(td_spool_next(spool, NULL, 0, &unread->bytes, &unread->size));
		struct td_row due = steps->cpu == cpu ? steps_before(*unread, ts) : *unread;
		if (due.size) {
			*unread = (struct td_row){ unread->bytes + due.size, unread->size - due.size };
			TD_TRY(steps->visit(steps->context, steps->cpu, due));
		} else if (steps->cpu == cpu) {
			break;
		} else {
			td_spool_free(spool);
			steps->cpu++;
		}
	}
	return NULL;
}

static struct td_error *visit_late(void *context, const struct td_key *key, struct td_row row)
{
	struct td_steps *steps = context;
	TD_TRY(visit_until(steps, (unsigned)key->part[0], key->part[1]));
	return steps->visit(steps->context, (unsigned)key->part[0], row);
}

struct td_error *td_steps_drain(struct td_steps *steps, td_step_visitor *visit, void *context)
{
	steps->visit = visit;
	steps->context = context;
	for (unsigned cpu = 0; cpu < steps->cpu_count; cpu++)
		TD_TRY(spool_first(&steps->lanes[cpu], steps->lanes[cpu].recent.count));
	TD_TRY(td_sorter_drain(steps->late, visit_late, steps));
	return visit_until(steps, steps->cpu_count, 0);
}

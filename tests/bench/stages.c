/*
 * stages TRACE DATABASE: import a trace, and print the CPU seconds of each stage and of all the rest. The
 * linker puts the wrapper below between the import and td_stages_run(), so the library itself keeps no times.
 */
#include "base/stages.h"
#include "base/times.h"
#include "import/pipeline.h"

#include <stdio.h>
#include <td/import.h>

enum {
	THREADS = 4, // the fewest with which every stage has work
};

static const struct td_stages *timed;
static int64_t spent[TD_IMPORT_STAGES], in_pipeline;

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names
struct td_error *__real_td_stages_run(const struct td_stages *stages, unsigned threads);
struct td_error *__wrap_td_stages_run(const struct td_stages *stages, unsigned threads);

static struct td_error *run_timed(void *context, unsigned stage, uint64_t item, bool *is_last)
{
	int64_t began = td_clock_now(CLOCK_THREAD_CPUTIME_ID);
	struct td_error *error = timed->run(context, stage, item, is_last);
	spent[stage] += td_clock_now(CLOCK_THREAD_CPUTIME_ID) - began;
	return error;
}

struct td_error *__wrap_td_stages_run(const struct td_stages *stages, unsigned threads)
{
	if (stages->count != TD_IMPORT_STAGES)
		return __real_td_stages_run(stages, threads);
	struct td_stages wrapped = *(timed = stages);
	wrapped.run = run_timed;
	// One thread, so that no stage is charged for waiting on another's cache.
	in_pipeline = -td_clock_now(CLOCK_PROCESS_CPUTIME_ID);
	struct td_error *error = __real_td_stages_run(&wrapped, 1);
	in_pipeline += td_clock_now(CLOCK_PROCESS_CPUTIME_ID);
	return error;
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

static void print_stage(unsigned stage)
{
	static const char *const names[TD_STAGE_EVENT_ROWS] = {
		[TD_STAGE_UNPACK] = "Unpacking",
		[TD_STAGE_READ] = "Reading and merging",
		[TD_STAGE_TRACK] = "Tracking",
		[TD_STAGE_DERIVED_ROWS + TD_POSTED_SPANS] = "Rows of span",
		[TD_STAGE_DERIVED_ROWS + TD_POSTED_STATES] = "Rows of thread_state",
		[TD_STAGE_DERIVED_ROWS + TD_POSTED_WAITS] = "Rows of sched_wait",
		[TD_STAGE_DERIVED_ROWS + TD_POSTED_SLICES] = "Rows of sched_slice",
	};
	if (stage < TD_STAGE_EVENT_ROWS)
		printf("%s", names[stage]);
	else
		printf("Rows of events, share %u", stage - TD_STAGE_EVENT_ROWS + 1);
	printf("\t%.3f\n", (double)spent[stage] / TD_NS_PER_SECOND);
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		fprintf(stderr, "usage: stages TRACE DATABASE\n");
		return 2;
	}
	struct td_error *error =
		td_import(argv[1], &TD_OPTIONS(td_import_options, .output = argv[2], .jobs = THREADS), NULL);
	if (error) {
		fprintf(stderr, "stages: %s\n", td_error_message(error));
		td_error_free(error);
		return 1;
	}
	for (unsigned stage = 0; stage < TD_IMPORT_STAGES; stage++)
		print_stage(stage);
	printf("Before and after the stages\t%.3f\n",
	       (double)(td_clock_now(CLOCK_PROCESS_CPUTIME_ID) - in_pipeline) / TD_NS_PER_SECOND);
	return 0;
}

/* A sample's stacks: from its call chain, a later record, the CPU's last branches, or a copy of its memory.
 */
#include "read/perf/perf.h"
#include "symbol/elf/unwind.h"

enum side {
	KERNEL,
	USER,
	ELSEWHERE, // in a guest or a hypervisor, whose addresses mean nothing here
};

static enum side side_of(uint64_t marker)
{
	return marker == (uint64_t)PERF_CONTEXT_KERNEL ? KERNEL
	       : marker == (uint64_t)PERF_CONTEXT_USER ? USER
						       : ELSEWHERE;
}

static struct td_error *add_deferred(struct td_perf *perf, uint64_t cookie)
{
	const struct td_string *stack = td_map_get(&perf->deferred, cookie);
	for (size_t at = 0; stack && at < stack->size; at += 8)
		TD_TRY(td_vec_push(&perf->frames[USER],
				   td_load((const uint8_t *)stack->text + at, 8, TD_HOST_IS_BIG_ENDIAN)));
	return NULL;
}

/** Markers within a chain tell whose the frames after them are. */
static struct td_error *split_chain(struct td_perf *perf, struct td_bytes chain, enum side side)
{
	perf->frames[KERNEL].count = perf->frames[USER].count = 0;
	for (size_t at = 0; at < chain.size; at += 8) {
		uint64_t entry = td_perf_load(perf, chain.data + at, 8);
		if (entry == (uint64_t)TD_PERF_CONTEXT_DEFERRED && at + 8 < chain.size)
			return add_deferred(perf, td_perf_load(perf, chain.data + at + 8, 8));
		if (entry >= (uint64_t)PERF_CONTEXT_MAX)
			side = side_of(entry);
		else if (side != ELSEWHERE)
			TD_TRY(td_vec_push(&perf->frames[side], entry));
	}
	return NULL;
}

struct td_error *td_perf_defer_chain(struct td_perf *perf, struct td_cursor *body)
{
	uint64_t cookie = td_cursor_number(body, 8), count = td_cursor_number(body, 8);
	struct td_bytes chain = td_cursor_take(body, 8 * td_min(count, TD_PERF_LARGEST_RECORD));
	TD_TRY(td_cursor_check(body) ?: split_chain(perf, chain, USER));
	if (!perf->frames[USER].count)
		return NULL;
	if (perf->frames[USER].count > count)
		return td_error_new(TD_E_CORRUPT, "a deferred stack refers to another");
	const struct td_string *stack =
		td_strings_add(&perf->deferred_stacks, perf->frames[USER].at, 8 * perf->frames[USER].count);
	return stack ? td_map_put(&perf->deferred, cookie, (void *)stack) : td_error_nomem();
}

/** With --call-graph lbr, each branch is a call that has not returned, the latest first. */
static struct td_error *add_calls(struct td_perf *perf, struct td_bytes branches)
{
	const size_t to = 8, each = 24;
	perf->frames[USER].count = td_min(perf->frames[USER].count, 1);
	if (!perf->frames[USER].count)
		TD_TRY(td_vec_push(&perf->frames[USER], td_perf_load(perf, branches.data + to, 8)));
	for (size_t at = 0; at < branches.size; at += each)
		TD_TRY(td_vec_push(&perf->frames[USER], td_perf_load(perf, branches.data + at, 8)));
	return NULL;
}

struct sampled_process {
	const struct td_perf *perf;
	int32_t tgid;
	int64_t ts;
};

static bool find_code(const void *context, uint64_t addr, struct td_code *code)
{
	const struct sampled_process *process = context;
	const struct td_timed_map *map = td_perf_find_map(process->perf, process->tgid, process->ts, addr);
	if (map)
		*code = (struct td_code){ map->start, map->end, map->file_offset, map->path, map->build_id };
	return map;
}

static struct td_error *unwind(struct td_perf *perf, const struct td_perf_sample *sample)
{
	const struct td_trace *trace = perf->trace;
	if (!perf->unwinder)
		TD_TRY(td_unwinder_new(trace->info.architecture, trace->options.sysroot, perf->fd,
				       trace->options.observer, trace->options.stats, &perf->unwinder));
	const struct sampled_process process = { perf, td_perf_global_pid(perf, sample->tgid), sample->ts };
	const struct td_user_state state = {
		.is_narrow = sample->register_abi == PERF_SAMPLE_REGS_ABI_32,
		.big_endian = perf->big_endian,
		.register_mask = sample->event->user_registers,
		.registers = sample->registers,
		.stack = sample->stack,
		.find_code = find_code,
		.context = &process,
	};
	return td_unwind(perf->unwinder, &state, &perf->frames[USER]);
}

static struct td_error *keep_stack(struct td_perf *perf, enum side side, const struct td_string **stack)
{
	if (!perf->frames[side].count)
		return NULL;
	*stack = td_strings_add(&perf->stacks, perf->frames[side].at, 8 * perf->frames[side].count);
	return *stack ? NULL : td_error_nomem();
}

struct td_error *td_perf_read_chain(struct td_perf *perf, const struct td_perf_sample *sample, unsigned misc,
				    const struct td_call_chain **chain)
{
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	TD_TRY(split_chain(perf, sample->chain,
			   mode == PERF_RECORD_MISC_KERNEL ? KERNEL
			   : mode <= PERF_RECORD_MISC_USER ? USER
							   : ELSEWHERE));
	if (sample->branches.size && sample->event->branch_type & PERF_SAMPLE_BRANCH_CALL_STACK)
		TD_TRY(add_calls(perf, sample->branches));
	else if (sample->registers.size && sample->event->sample_type & PERF_SAMPLE_STACK_USER &&
		 !perf->frames[USER].count && perf->trace->options.unwind)
		TD_TRY(unwind(perf, sample));
	struct td_call_chain found = { 0 };
	TD_TRY(keep_stack(perf, KERNEL, &found.kernel) ?: keep_stack(perf, USER, &found.user));
	*chain = NULL;
	if (!found.kernel && !found.user)
		return NULL;
	const struct td_string *kept = td_strings_add(&perf->chains, &found, sizeof(found));
	*chain = kept ? (const void *)kept->text : NULL;
	return kept ? NULL : td_error_nomem();
}

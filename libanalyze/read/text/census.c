/* The buffers, CPUs and threads that a text names. */
#include "read/text/text.h"

struct td_error *td_text_find_buffer(struct td_text_trace *text, struct td_chars name, uint32_t *index)
{
	struct td_trace_info *info = &text->trace->info;
	for (*index = 0; *index < info->buffers.count; ++*index)
		if (td_chars_are(name, info->buffers.at[*index].name))
			return NULL;
	if (info->buffers.count == TD_MAX_BUFFERS)
		return td_error_new(TD_E_LIMIT, "more than the limit of %d buffers", TD_MAX_BUFFERS);
	struct td_buffer_info buffer = {
		td_arena_copy(&text->trace->arena, name.at, td_chars_size(name)),
		.is_empty = true,
		.resolution = 1,
	};
	return buffer.name ? td_vec_push(&info->buffers, buffer) : td_error_nomem();
}

struct td_error *td_text_find_cpu(struct td_text_trace *text, struct td_chars instance, uint32_t number,
				  struct td_text_cpu **cpu)
{
	uint32_t buffer;
	TD_TRY(td_text_find_buffer(text, instance, &buffer));
	uint64_t key = (uint64_t)buffer << 32 | number;
	*cpu = td_map_get(&text->cpus, key);
	if (*cpu)
		return NULL;
	if (text->streams.count == TD_MAX_STREAMS)
		return td_error_new(TD_E_LIMIT, "more than the limit of %d CPU streams", TD_MAX_STREAMS);
	*cpu = TD_NEED(td_arena_alloc(&text->names.arena, sizeof(**cpu)));
	**cpu = (struct td_text_cpu){ buffer,
				      number,
				      { &text->scratch },
				      .first_pid = -1 - (int32_t)number,
				      .current_pid = TD_UNTOLD };
	// Before a CPU's first event, only the first of all needs to show that something is missing.
	if (text->streams.count)
		memcpy((*cpu)->holes, text->holes, sizeof(text->holes));
	text->trace->info.cpu_count = td_max(text->trace->info.cpu_count, number + 1);
	return td_vec_push(&text->streams, *cpu) ?: td_map_put(&text->cpus, key, *cpu);
}

struct td_error *td_text_note_thread(struct td_text_trace *text, int32_t pid, struct td_chars comm,
				     int32_t tgid, struct td_text_thread **thread)
{
	struct td_text_thread *noted = *thread =
		TD_NEED(td_arena_item(&text->names.arena, &text->threads, pid, sizeof(*noted)));
	noted->pid = pid;
	if (tgid)
		noted->tgid = !noted->tgid || noted->tgid == tgid ? tgid : TD_UNTOLD;
	struct td_chars before = noted->comm ? td_chars_of_string(noted->comm) : td_chars_of("<...>");
	if (td_chars_size(comm) == TD_SHORT_COMM_COLUMN && td_chars_size(before) > TD_SHORT_COMM_COLUMN)
		before.end = before.at + TD_SHORT_COMM_COLUMN; // the latency layout shows no more of it
	if (td_chars_equal(comm, before) || td_chars_are(comm, "<...>") || td_chars_are(comm, "<unknown>"))
		return NULL;
	noted->comm = td_strings_add(&text->names, comm.at, td_chars_size(comm));
	return noted->comm ? NULL : td_error_nomem();
}

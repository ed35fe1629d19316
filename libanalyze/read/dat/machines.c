#include "read/dat/machines.h"

#include "read/dat/dat.h"

/* The guest's name, its trace id, a count, and for each CPU its number and its thread. */
static struct td_error *add_guest(struct td_cursor *option, td_guest_cpus *cpus)
{
	struct td_guest_cpu cpu = { .name = td_cursor_string(option) };
	cpu.trace_id = td_cursor_number(option, 8);
	for (uint64_t count = td_cursor_number(option, 4); count && td_cursor_left(option) >= 8; count--) {
		cpu.vcpu = td_cursor_number(option, 4);
		cpu.pid = (int32_t)td_cursor_number(option, 4);
		if (cpu.pid > 0)
			TD_TRY(td_vec_push(cpus, cpu));
	}
	return NULL;
}

struct td_error *td_recorded_guests(const struct td_trace_info *info, td_guest_cpus *cpus)
{
	td_vec_each(raw, &info->options) {
		td_scoped(cursor) struct td_cursor option =
			td_cursor_in_memory(raw->data, info->big_endian, "a guest");
		if (raw->id == TD_DAT_GUEST)
			TD_TRY(add_guest(&option, cpus));
	}
	return NULL;
}

static uint64_t leading_id(const struct td_trace_info *info, enum td_dat_id id)
{
	td_vec_each(raw, &info->options)
		if (raw->id == id && raw->data.size >= 8)
			return td_load(raw->data.data, 8, info->big_endian);
	return 0;
}

uint64_t td_recorded_trace_id(const struct td_trace_info *info)
{
	return leading_id(info, TD_DAT_TRACEID);
}

uint64_t td_recorded_peer_id(const struct td_trace_info *info)
{
	return leading_id(info, TD_DAT_TIME_SHIFT);
}

/* The option has an instance's name, a colon, and the text. */
const char *td_earlier_boot(const struct td_trace_info *info, size_t buffer)
{
	const char *name = info->buffers.at[buffer].name;
	td_vec_each(raw, &info->options) {
		const char *text = (const char *)raw->data.data;
		if (raw->id == TD_DAT_LAST_BOOT_INFO && td_starts_with(text, name) &&
		    text[strlen(name)] == ':' && !strstr(text, "# Current"))
			return text + strlen(name) + 1;
	}
	return NULL;
}

uint64_t td_earlier_text_address(const struct td_trace_info *info, size_t buffer)
{
	const char *text = td_earlier_boot(info, buffer);
	const char *line = text ? strstr(text, "\t[kernel]") : NULL;
	while (line && line > text && line[-1] != '\n')
		line--;
	return line ? strtoull(line, NULL, 16) : 0;
}

/* The options of a trace.dat file. Each payload is kept, with a NUL after it, for the trace's lifetime. */
#include "read/dat/dat.h"

static const struct td_anomaly unknown_option = {
	"unknown_options",
	"Options of the file that were not understood, and were skipped; td_option has their bytes",
};

static const char *text_of(const struct td_cursor *option)
{
	return (const char *)option->window.data;
}

struct td_error *td_dat_pick_clock(struct td_dat *dat, struct td_bytes list, const char **name)
{
	const uint8_t *open = memchr(list.data, '[', list.size);
	const uint8_t *close = open ? memchr(open, ']', list.data + list.size - open) : NULL;
	if (!close)
		return NULL;
	*name = td_arena_copy(&dat->trace->arena, open + 1, close - open - 1);
	return *name ? NULL : td_error_nomem();
}

/* The number on the line that starts with @label, which starts with a newline. */
static int64_t count_after(const char *text, const char *label)
{
	const char *line = strstr(text, label);
	long long count = line ? strtoll(line + strlen(label), NULL, 10) : -1;
	return count < 0 || count > TD_TIME_LIMIT ? TD_UNKNOWN : count;
}

static int64_t sum_of(const char *text, const char *label, const char *other_label)
{
	int64_t count = count_after(text, label), other = count_after(text, other_label);
	if (count == TD_UNKNOWN)
		return other > 0 ? other : TD_UNKNOWN;
	return count + td_max(other, 0);
}

static struct td_error *add_cpu_counts(struct td_dat *dat, const char *text)
{
	uint32_t cpu = strtoul(text + strlen("CPU: "), NULL, 10);
	TD_TRY(td_dat_count_cpus(dat, cpu + UINT64_C(1)));
	struct td_dat_buffer *buffer = &dat->buffers.at[dat->counted_buffer];
	while (buffer->cpus.count <= cpu)
		TD_TRY(td_vec_push(&buffer->cpus,
				   (struct td_dat_cpu){ { TD_UNKNOWN, TD_UNKNOWN }, .events = TD_UNKNOWN }));
	buffer->cpus.at[cpu] = (struct td_dat_cpu){
		.counts = { count_after(text, "\noverrun:"),
			    sum_of(text, "\ndropped events:", "\ncommit overrun:") },
		.events = sum_of(text, "\nread events:", "\nentries:"),
		.is_empty = !count_after(text, "\nentries:") && !count_after(text, "\nread events:"),
	};
	return NULL;
}

static struct td_error *read_cpustat(struct td_dat *dat, struct td_cursor *option)
{
	const char *text = text_of(option) + strspn(text_of(option), "\n");
	if (!td_starts_with(text, "Buffer: "))
		return td_starts_with(text, "CPU: ") ? add_cpu_counts(dat, text) : NULL;
	td_scoped(free) char *name = strndup(text + 8, strcspn(text + 8, "\n"));
	return name ? td_dat_buffer(dat, name, &dat->counted_buffer) : td_error_nomem();
}

static struct td_error *read_cpu_table(struct td_dat *dat, size_t index, struct td_cursor *option)
{
	struct td_dat_buffer *buffer = &dat->buffers.at[index];
	const char *clock = td_cursor_string(option);
	uint64_t page_size = td_cursor_number(option, 4);
	uint64_t count = td_cursor_number(option, 4);
	TD_TRY(td_cursor_check(option) ?: td_dat_check_page_size(page_size));
	if (count != td_cursor_left(option) / (4 + 8 + 8))
		return td_error_new(TD_E_CORRUPT, "a CPU table is damaged");
	buffer->clock = *clock ? clock : NULL;
	buffer->page_size = page_size;
	buffer->is_located = true;
	for (; count; count--) {
		struct td_dat_extent extent = { .buffer = index, .cpu = td_cursor_number(option, 4) };
		extent.offset = td_cursor_number(option, 8);
		extent.size = td_cursor_number(option, 8);
		TD_TRY(td_dat_add_extent(dat, extent));
	}
	return NULL;
}

static struct td_error *read_buffer(struct td_dat *dat, struct td_cursor *option)
{
	uint64_t offset = td_cursor_number(option, 8);
	const char *name = td_cursor_string(option);
	size_t index;
	TD_TRY(td_cursor_check(option) ?: td_dat_buffer(dat, name, &index));
	if (dat->buffers.at[index].is_located)
		return td_error_new(TD_E_CORRUPT, "the buffer \"%s\" is listed twice", name);
	dat->buffers.at[index].offset = offset;
	return dat->version == 7 ? read_cpu_table(dat, index, option) : NULL;
}

/* Lines of a pid and its tgid. */
static struct td_error *read_tgids(struct td_dat *dat, struct td_cursor *option)
{
	for (const char *line = text_of(option); *line; line += strcspn(line, "\n"), line += *line == '\n') {
		char *end;
		long pid = strtol(line, &end, 10);
		long tgid = *end == ' ' ? strtol(end, NULL, 10) : 0;
		if (pid > 0 && pid <= INT32_MAX && tgid > 0 && tgid <= INT32_MAX)
			TD_TRY(td_vec_push(&dat->trace->info.tgids,
					   (struct td_saved_tgid){ (int32_t)pid, (int32_t)tgid }));
	}
	return NULL;
}

/* System, host, release and machine. The host's name may be empty, or hold blanks. */
static struct td_error *read_uname(struct td_dat *dat, struct td_cursor *option)
{
	struct td_trace_info *info = &dat->trace->info;
	char *text = TD_NEED(td_arena_printf(&dat->trace->arena, "%s", text_of(option)));
	text[strcspn(text, "\n")] = '\0';
	char *host = strchr(text, ' '), *machine = strrchr(text, ' ');
	char *release = host == machine ? host : memrchr(text, ' ', machine - text);
	if (release == host)
		return NULL;
	*machine = *release = '\0';
	info->host = host + 1;
	info->kernel = release + 1;
	info->architecture = machine + 1;
	return NULL;
}

/* A line of pid, count and program; then lines of start, end and path. All numbers are hex. */
static struct td_error *read_process_maps(struct td_dat *dat, struct td_cursor *option)
{
	char *rest = TD_NEED(td_arena_printf(&dat->trace->arena, "%s", text_of(option)));
	struct td_recorded_map map = { .tgid = strtoul(strsep(&rest, "\n"), NULL, 16) & INT32_MAX };
	for (char *line; (line = strsep(&rest, "\n"));) {
		map.start = strtoull(line, &line, 16);
		map.end = strtoull(line, &line, 16);
		map.path = line + strspn(line, " ");
		if (map.start < map.end && *map.path)
			TD_TRY(td_vec_push(&dat->trace->info.maps, map));
	}
	return NULL;
}

static struct td_error *apply_option(struct td_dat *dat, unsigned id, struct td_cursor *option)
{
	switch (id) {
	case TD_DAT_DATE: // in microseconds
	case TD_DAT_OFFSET:
		dat->clock.offset += strtoull(text_of(option), NULL, 0) * (id == TD_DAT_DATE ? 1000 : 1);
		return NULL;
	case TD_DAT_TIME_SHIFT:
		return td_clock_read_shifts(&dat->clock, option);
	case TD_DAT_TSC2NSEC:
		dat->clock.multiplier = td_cursor_number(option, 4);
		dat->clock.shift = td_cursor_number(option, 4);
		return NULL;
	case TD_DAT_TRACECLOCK:
		dat->has_clock_option = true;
		return dat->clock_name ? NULL : td_dat_pick_clock(dat, option->window, &dat->clock_name);
	case TD_DAT_CPUSTAT:
		return read_cpustat(dat, option);
	case TD_DAT_BUFFER:
		return read_buffer(dat, option);
	case TD_DAT_CPUCOUNT: // gpuvis once used this id for its tgids too
		return td_cursor_left(option) == 4 ? td_dat_count_cpus(dat, td_cursor_number(option, 4))
						   : read_tgids(dat, option);
	case TD_DAT_SAVED_TGIDS:
		return read_tgids(dat, option);
	case TD_DAT_UNAME:
		return read_uname(dat, option);
	case TD_DAT_VERSION:
		dat->trace->info.recorder = text_of(option);
		return NULL;
	case TD_DAT_PROCMAPS:
		return read_process_maps(dat, option);
	case TD_DAT_HEADERS ... TD_DAT_BUFFER_TEXT: // each points at a section
		if (dat->version == 7 || id == TD_DAT_BUFFER_TEXT)
			dat->blocks[id] = td_cursor_number(option, 8);
		return NULL;
	default:
		td_stats_add(dat->trace->options.stats, &unknown_option, id >= TD_DAT_ID_COUNT);
		return NULL;
	}
}

struct td_error *td_dat_read_option(struct td_dat *dat, unsigned id, struct td_bytes payload)
{
	struct td_trace *trace = dat->trace;
	if (trace->info.options.count == TD_MAX_OPTIONS)
		return td_error_new(TD_E_LIMIT, "more than the limit of %d options", TD_MAX_OPTIONS);
	payload.data = TD_NEED((const uint8_t *)td_arena_copy(&trace->arena, payload.data, payload.size));
	TD_TRY(td_vec_push(&trace->info.options, (struct td_raw_option){ id, payload }));

	td_scoped(cursor) struct td_cursor option =
		td_cursor_in_memory(payload, dat->big_endian, "an option");
	TD_TRY(td_damage_absorb(&trace->damage, apply_option(dat, id, &option)));
	return td_damage_absorb(&trace->damage, td_cursor_check(&option));
}

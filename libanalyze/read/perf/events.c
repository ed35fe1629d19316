/* The events that perf opened. Those that are no tracepoints get a format, so that all else reads them alike.
 */
#include "read/perf/perf.h"

#include <inttypes.h>

/* Where a perf_event_attr has its members. It grows at the end, and what an old one lacks is zero. */
enum {
	ATTR_KIND = 0,
	ATTR_CONFIG = 8,
	ATTR_PERIOD = 16,
	ATTR_SAMPLE_TYPE = 24,
	ATTR_READ_FORMAT = 32,
	ATTR_FLAGS = 40,
	ATTR_BRANCH_TYPE = 72,
	ATTR_USER_REGISTERS = 80,
	ATTR_CLOCK = 92,
	ATTR_SIZE = 96,
};

enum attr_flag {
	FLAG_INHERIT = 1,
	FLAG_FREQUENCY = 10,
	FLAG_ENABLE_ON_EXEC = 12,
	FLAG_SAMPLE_ID_ALL = 18,
	FLAG_USE_CLOCK = 25,
	FLAG_WRITE_BACKWARD = 27,
};

/** They are bit fields, which a big-endian compiler packs from the top. */
static bool has_flag(const struct td_perf *perf, const uint8_t *attr, enum attr_flag flag)
{
	return attr[ATTR_FLAGS + flag / 8] >> (perf->big_endian ? 7 - flag % 8 : flag % 8) & 1;
}

static struct td_error *add_id(struct td_perf *perf, struct td_perf_event *event, uint64_t number)
{
	if (perf->ids.count == TD_PERF_MAX_IDS)
		return td_error_new(TD_E_LIMIT, "more than the limit of %d event ids", TD_PERF_MAX_IDS);
	if (td_map_get(&perf->ids, number))
		return td_error_new(TD_E_CORRUPT, "two events have the id %" PRIu64, number);
	struct td_perf_id *id = TD_NEED(td_arena_alloc(&perf->trace->arena, sizeof(*id)));
	const struct td_perf_event *first = perf->events.count ? perf->events.at[0] : event;
	bool is_usual = td_perf_is_tracepoint(event) && !event->has_frequency &&
			event->sample_type == TD_PERF_USUAL_SAMPLE_TYPE &&
			first->sample_type & PERF_SAMPLE_IDENTIFIER &&
			perf->big_endian == TD_HOST_IS_BIG_ENDIAN;
	*id = (struct td_perf_id){ event, TD_UNKNOWN, is_usual ? event : NULL };
	return td_map_put(&perf->ids, number, id);
}

struct td_error *td_perf_add_event(struct td_perf *perf, struct td_bytes attr, struct td_cursor *ids)
{
	if (perf->events.count == TD_PERF_MAX_EVENTS)
		return td_error_new(TD_E_LIMIT, "more than the limit of %d events", TD_PERF_MAX_EVENTS);
	if (attr.size < PERF_ATTR_SIZE_VER0)
		return td_error_new(TD_E_CORRUPT, "the description of an event is damaged");
	uint8_t bytes[ATTR_SIZE] = { 0 };
	memcpy(bytes, attr.data, td_min(attr.size, sizeof(bytes)));
	struct td_perf_event *event = TD_NEED(td_arena_alloc(&perf->trace->arena, sizeof(*event)));
	*event = (struct td_perf_event){
		.kind = td_perf_load(perf, bytes + ATTR_KIND, 4),
		.config = td_perf_load(perf, bytes + ATTR_CONFIG, 8),
		.period = has_flag(perf, bytes, FLAG_FREQUENCY) ? 0
								: td_perf_load(perf, bytes + ATTR_PERIOD, 8),
		.sample_type = td_perf_load(perf, bytes + ATTR_SAMPLE_TYPE, 8),
		.read_format = td_perf_load(perf, bytes + ATTR_READ_FORMAT, 8),
		.branch_type = td_perf_load(perf, bytes + ATTR_BRANCH_TYPE, 8),
		.user_registers = td_perf_load(perf, bytes + ATTR_USER_REGISTERS, 8),
		.has_frequency = has_flag(perf, bytes, FLAG_FREQUENCY),
		.has_sample_ids = has_flag(perf, bytes, FLAG_SAMPLE_ID_ALL),
		.is_inherited = has_flag(perf, bytes, FLAG_INHERIT),
		.starts_at_exec = has_flag(perf, bytes, FLAG_ENABLE_ON_EXEC),
		.writes_backward = has_flag(perf, bytes, FLAG_WRITE_BACKWARD),
		.clock_id = has_flag(perf, bytes, FLAG_USE_CLOCK)
				    ? (int64_t)td_perf_load(perf, bytes + ATTR_CLOCK, 4)
				    : TD_UNKNOWN,
	};
	TD_TRY(td_vec_push(&perf->events, event));
	perf->log.has_chains |= (event->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK |
						       PERF_SAMPLE_REGS_USER)) != 0;
	perf->is_timed |= (event->sample_type & PERF_SAMPLE_TIME) != 0;
	while (td_cursor_left(ids) >= 8) {
		uint64_t id = td_cursor_number(ids, 8);
		TD_TRY(td_cursor_check(ids) ?: id ? add_id(perf, event, id) : NULL);
	}
	return NULL;
}

/** For a file that has lost the names. */
static const char *usual_name(struct td_perf *perf, const struct td_perf_event *event)
{
	static const char *const names[][11] = {
		[PERF_TYPE_HARDWARE] = { "cycles", "instructions", "cache-references", "cache-misses",
					 "branches", "branch-misses", "bus-cycles", "stalled-cycles-frontend",
					 "stalled-cycles-backend", "ref-cycles" },
		[PERF_TYPE_SOFTWARE] = { "cpu-clock", "task-clock", "page-faults", "context-switches",
					 "cpu-migrations", "minor-faults", "major-faults", "alignment-faults",
					 "emulation-faults", "dummy", "bpf-output" },
	};
	bool listed = event->kind < td_countof(names) && event->config < td_countof(*names);
	if (listed && names[event->kind][event->config])
		return names[event->kind][event->config];
	return td_arena_printf(&perf->trace->arena, "type%" PRIu32 "-config%#" PRIx64, event->kind,
			       event->config);
}

struct made_field {
	const char *declaration, *name, *printed;
	unsigned size;
	uint64_t needs; // any of these bits of sample_type; 0 for none
};

enum {
	MADE_FIELDS = 8,
};

static const struct made_field sample_fields[] = {
	{ "u64", "ip", "0x%llx", 8, PERF_SAMPLE_IP },
	{ "u64", "period", "%llu", 8 },
	{ "u64", "addr", "0x%llx", 8, PERF_SAMPLE_ADDR },
	{ "u64", "data_src", "0x%llx", 8, PERF_SAMPLE_DATA_SRC },
	{ "u32", "weight", "%u", 4, PERF_SAMPLE_WEIGHT | TD_PERF_SAMPLE_WEIGHT_STRUCT },
	{ "u8", "in_guest", "%u", 1 },
	{ 0 },
};

static const struct made_field switch_fields[] = {
	{ "u32", "is_out", "%u", 4 },
	{ "u32", "preempted", "%u", 4 },
	{ "pid_t", "other_pid", "%d", 4, PERF_SAMPLE_CPU }, // only where all tasks were recorded
	{ 0 },
};

static size_t lay_out(const struct td_perf *perf, const struct made_field *fields, const uint64_t *values,
		      int32_t pid, uint8_t *made)
{
	uint32_t ordered_pid = td_perf_load(perf, (const uint8_t *)&pid, 4);
	memset(made, 0, TD_PERF_COMMON_PID);
	memcpy(made + TD_PERF_COMMON_PID, &ordered_pid, 4);
	size_t size = MADE_FIELDS;
	for (; fields->name; size += fields++->size, values++)
		for (unsigned i = 0; i < fields->size; i++)
			made[size + (perf->big_endian ? fields->size - 1 - i : i)] = *values >> 8 * i;
	return size;
}

size_t td_perf_make_sample(const struct td_perf *perf, const struct td_perf_sample *sample, unsigned misc,
			   int32_t pid, uint8_t made[TD_PERF_MADE_SIZE])
{
	bool in_guest = (misc & PERF_RECORD_MISC_CPUMODE_MASK) >= PERF_RECORD_MISC_GUEST_KERNEL;
	const uint64_t values[] = { sample->ip,		 sample->period, sample->addr,
				    sample->data_source, sample->weight, in_guest };
	return lay_out(perf, sample_fields, values, pid, made);
}

size_t td_perf_make_switch(const struct td_perf *perf, const struct td_perf_record *record, int32_t pid,
			   uint8_t made[TD_PERF_MADE_SIZE])
{
	const size_t other_at = TD_PERF_HEADER_SIZE + 4;
	int32_t other = -1;
	if (record->type == PERF_RECORD_SWITCH_CPU_WIDE && record->size >= other_at + 4)
		other = td_perf_global_pid(perf, (int32_t)td_perf_load(perf, record->data + other_at, 4));
	const uint64_t values[] = { !!(record->misc & PERF_RECORD_MISC_SWITCH_OUT),
				    !!(record->misc & TD_PERF_MISC_PREEMPTED), (uint32_t)other };
	return lay_out(perf, switch_fields, values, pid, made);
}

static void write_format(struct td_buf *text, unsigned id, const struct made_field *fields, uint64_t has)
{
	td_scoped(buf) struct td_buf printed = { 0 }, arguments = { 0 };
	td_buf_printf(text,
		      "name: perf\nID: %u\nformat:\n"
		      "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		      "\tfield:int common_pid;\toffset:%d;\tsize:4;\tsigned:1;\n\n",
		      id, TD_PERF_COMMON_PID);
	for (unsigned offset = MADE_FIELDS; fields->name; offset += fields++->size) {
		if (fields->needs && !(fields->needs & has))
			continue;
		td_buf_printf(text, "\tfield:%s %s;\toffset:%u;\tsize:%u;\tsigned:%d;\n", fields->declaration,
			      fields->name, offset, fields->size, *fields->declaration != 'u');
		td_buf_printf(&printed, "%s%s=%s", printed.size ? " " : "", fields->name, fields->printed);
		td_buf_printf(&arguments, ", REC->%s", fields->name);
	}
	td_buf_printf(text, "\nprint fmt: \"%s\"%s\n", td_buf_text(&printed), td_buf_text(&arguments));
	text->failed |= printed.failed || arguments.failed;
}

/** @next_id counts down from the top, far from the kernel's ids. */
static struct td_error *add_type(struct td_perf *perf, struct td_event_type type,
				 const struct made_field *fields, uint64_t has, unsigned *next_id,
				 const struct td_event_type **added)
{
	struct td_trace *trace = perf->trace;
	const struct td_catalog *catalog = &trace->catalog;
	while (*next_id && *next_id < catalog->by_id.count && catalog->by_id.at[*next_id])
		--*next_id;
	if (!*next_id)
		return td_error_new(TD_E_LIMIT, "more than the limit of %d kinds of event", UINT16_MAX);
	td_scoped(buf) struct td_buf format = { 0 };
	write_format(&format, *next_id, fields, has);
	TD_TRY(td_buf_check(&format));
	type.id = *next_id;
	type.system = "perf";
	type.is_sample = true;
	type.format = td_arena_copy(&trace->arena, format.data, format.size);
	if (!type.format || !type.name)
		return td_error_nomem();
	TD_TRY(td_catalog_put(&trace->catalog, &type, added));
	return td_vec_push(&trace->info.types, (struct td_type_name){ type.id, type.system, type.name });
}

static struct td_error *find_tracepoint(struct td_perf *perf, struct td_perf_event *event,
					struct td_map *by_config)
{
	const struct td_catalog_entry *entry;
	TD_TRY(td_catalog_get(&perf->trace->catalog, event->config, &entry));
	event->type = &entry->type;
	if (event->skips)
		td_warn(perf->trace->options.observer,
			"perf sampled the tracepoint %s, so most of its events are missing; record it as "
			"-e %s:%s/period=1/, or without -F and -c",
			event->type->name, event->type->system, event->type->name);
	struct td_perf_event *twin = td_map_get(by_config, event->config);
	if (twin)
		twin->has_twin = event->has_twin = true;
	return td_map_put(by_config, event->config, event);
}

struct td_error *td_perf_make_types(struct td_perf *perf)
{
	td_scoped(map) struct td_map by_config = { 0 };
	td_vec_each(each, &perf->events)
		if (td_perf_is_tracepoint(*each) && (*each)->occurs)
			TD_TRY(find_tracepoint(perf, *each, &by_config));
	unsigned next_id = UINT16_MAX;
	td_vec_each(each, &perf->events) {
		struct td_perf_event *event = *each;
		bool is_dummy = event->kind == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_DUMMY;
		if (td_perf_is_tracepoint(event) || (is_dummy && !event->occurs))
			continue;
		struct td_event_type type = { .name = event->name && *event->name ? event->name
										  : usual_name(perf, event),
					      .lacks_cpu = event->lacks_cpu || !perf->has_cpu_numbers };
		TD_TRY(add_type(perf, type, sample_fields, event->sample_type, &next_id, &event->type));
	}
	if (!perf->has_switches)
		return NULL;
	struct td_event_type type = { .name = "context_switch", .lacks_cpu = perf->switches_lack_cpu };
	return add_type(perf, type, switch_fields, perf->has_cpu_switches ? PERF_SAMPLE_CPU : 0, &next_id,
			&perf->switch_type);
}

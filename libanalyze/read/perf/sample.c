/* A sample has the fields that its event's sample_type asks for, in the order of perf_event_open(2). */
#include "read/perf/perf.h"

/** Reads past the end give zeros. This can run twice for each event, so it is not a td_cursor. */
struct fields {
	const uint8_t *at, *end;
	bool big_endian, overran;
};

static inline struct td_bytes take(struct fields *fields, uint64_t count, size_t each)
{
	if (td_unlikely(count > TD_PERF_LARGEST_RECORD ||
			count * each > (size_t)(fields->end - fields->at))) {
		fields->overran = true;
		return (struct td_bytes){ 0 };
	}
	fields->at += count * each;
	return (struct td_bytes){ fields->at - count * each, count * each };
}

static inline uint64_t number(struct fields *fields, unsigned size)
{
	const uint8_t *bytes = take(fields, 1, size).data;
	return td_likely(bytes) ? td_load(bytes, size, fields->big_endian) : 0;
}

static inline uint64_t word_if(struct fields *fields, bool present)
{
	return present ? number(fields, 8) : 0;
}

static inline unsigned words(uint64_t bits)
{
	unsigned count = 0;
	for (; bits; bits &= bits - 1)
		count++;
	return count;
}

static inline struct fields fields_of(const struct td_perf_record *record, bool big_endian)
{
	return (struct fields){ record->data + TD_PERF_HEADER_SIZE, record->data + record->size, big_endian };
}

/** Events agree on where the id is. @word counts from the record's start, or from its end if negative. */
static inline const struct td_perf_id *find_id(const struct td_perf *perf,
					       const struct td_perf_record *record, int word)
{
	ptrdiff_t at = word < 0 ? record->size + 8 * word : 8 * word;
	if (at < TD_PERF_HEADER_SIZE || at + 8 > record->size)
		return NULL;
	return td_map_get(&perf->ids, td_perf_load(perf, record->data + at, 8));
}

static inline void start_sample(const struct td_perf *perf, const struct td_perf_id *id,
				struct td_perf_sample *sample)
{
	sample->event = id ? id->event : perf->events.at[0];
	sample->id = id;
	sample->cpu = id ? id->cpu : TD_UNKNOWN;
	sample->ts = TD_UNKNOWN;
	sample->tgid = sample->pid = -1;
}

static inline void read_task_and_time(struct fields *fields, uint64_t has, struct td_perf_sample *sample)
{
	if (has & PERF_SAMPLE_TID) {
		sample->tgid = (int32_t)number(fields, 4);
		sample->pid = (int32_t)number(fields, 4);
	}
	if (has & PERF_SAMPLE_TIME)
		sample->ts = (int64_t)number(fields, 8);
}

static inline void read_cpu(struct fields *fields, uint64_t has, struct td_perf_sample *sample)
{
	word_if(fields, has & PERF_SAMPLE_ID);
	word_if(fields, has & PERF_SAMPLE_STREAM_ID);
	if (has & PERF_SAMPLE_CPU) {
		int32_t cpu = (int32_t)number(fields, 4);
		sample->cpu = cpu == -1 ? TD_UNKNOWN : (int64_t)(uint32_t)cpu;
		number(fields, 4);
	}
}

static unsigned time_words(uint64_t format)
{
	return words(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
}

static unsigned member_words(uint64_t format)
{
	return 1 + words(format & (PERF_FORMAT_ID | TD_PERF_FORMAT_LOST));
}

static struct td_bytes read_counts(struct fields *fields, uint64_t format)
{
	const uint8_t *start = fields->at;
	uint64_t members = format & PERF_FORMAT_GROUP ? number(fields, 8) : 1;
	take(fields, time_words(format), 8);
	take(fields, members, 8 * (size_t)member_words(format));
	return (struct td_bytes){ start, fields->at - start };
}

bool td_perf_read_count(const struct td_perf *perf, const struct td_perf_sample *sample, size_t member,
			uint64_t *count, uint64_t *id)
{
	uint64_t format = sample->event->read_format;
	bool is_group = format & PERF_FORMAT_GROUP;
	size_t count_at = is_group ? 1 + time_words(format) + member * member_words(format) : 0;
	size_t id_at = count_at + 1 + (is_group ? 0 : time_words(format));
	if (!(format & PERF_FORMAT_ID) || (member && !is_group) || 8 * id_at >= sample->counts.size)
		return false;
	*count = td_perf_load(perf, sample->counts.data + 8 * count_at, 8);
	*id = td_perf_load(perf, sample->counts.data + 8 * id_at, 8);
	return true;
}

/** The fields after the raw record, which few recordings have. */
static void read_rest(struct fields *fields, struct td_perf_sample *sample)
{
	const struct td_perf_event *event = sample->event;
	uint64_t has = event->sample_type;
	if (has & PERF_SAMPLE_BRANCH_STACK) {
		uint64_t count = number(fields, 8);
		word_if(fields, event->branch_type & TD_PERF_BRANCH_HW_INDEX);
		sample->branches = take(fields, count, 24);
		take(fields, event->branch_type & TD_PERF_BRANCH_COUNTERS ? count : 0, 8);
	}
	sample->register_abi = word_if(fields, has & PERF_SAMPLE_REGS_USER);
	if (sample->register_abi)
		sample->registers = take(fields, words(event->user_registers), 8);
	uint64_t room = word_if(fields, has & PERF_SAMPLE_STACK_USER);
	sample->stack = take(fields, room, 1);
	uint64_t filled = word_if(fields, room);
	sample->stack.size = td_min(sample->stack.size, filled);
	sample->weight = word_if(fields, has & (PERF_SAMPLE_WEIGHT | TD_PERF_SAMPLE_WEIGHT_STRUCT));
	if (has & TD_PERF_SAMPLE_WEIGHT_STRUCT)
		sample->weight = (uint32_t)sample->weight;
	sample->data_source = word_if(fields, has & PERF_SAMPLE_DATA_SRC);
}

__attribute__((flatten)) static bool read_fields(const struct td_perf_record *record, bool big_endian,
						 struct td_perf_sample *sample)
{
	const uint64_t has = sample->event->sample_type;
	const uint64_t after_raw = ~(uint64_t)(2 * PERF_SAMPLE_RAW - 1) & ~(uint64_t)PERF_SAMPLE_IDENTIFIER;
	struct fields fields = fields_of(record, big_endian);
	const struct td_bytes none = { 0 };
	word_if(&fields, has & PERF_SAMPLE_IDENTIFIER);
	sample->ip = word_if(&fields, has & PERF_SAMPLE_IP);
	read_task_and_time(&fields, has, sample);
	sample->addr = word_if(&fields, has & PERF_SAMPLE_ADDR);
	read_cpu(&fields, has, sample);
	sample->period = has & PERF_SAMPLE_PERIOD ? number(&fields, 8) : sample->event->period;
	sample->counts.size = sample->branches.size = sample->registers.size = sample->stack.size = 0;
	if (has & PERF_SAMPLE_READ)
		sample->counts = read_counts(&fields, sample->event->read_format);
	sample->chain = has & PERF_SAMPLE_CALLCHAIN ? take(&fields, number(&fields, 8), 8) : none;
	sample->raw = has & PERF_SAMPLE_RAW ? take(&fields, number(&fields, 4), 1) : none;
	if (has & after_raw)
		read_rest(&fields, sample);
	return !fields.overran;
}

bool td_perf_read_sample(const struct td_perf *perf, const struct td_perf_record *record,
			 struct td_perf_sample *sample)
{
	const uint64_t before_id = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	if (td_unlikely(!perf->events.count))
		return false;
	uint64_t has = perf->events.at[0]->sample_type;
	const struct td_perf_id *id = NULL;
	if (has & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) {
		id = find_id(perf, record,
			     1 + (has & PERF_SAMPLE_IDENTIFIER ? 0 : (int)words(has & before_id)));
		if (td_unlikely(!id && perf->events.count > 1 && perf->ids.count))
			return false;
	}
	start_sample(perf, id, sample);
	return read_fields(record, perf->big_endian, sample);
}

bool td_perf_read_sample_id(const struct td_perf *perf, const struct td_perf_record *record,
			    struct td_perf_sample *sample, struct td_bytes *body)
{
	const uint64_t after_id = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	const uint64_t all =
		PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | after_id | PERF_SAMPLE_IDENTIFIER;
	*sample = (struct td_perf_sample){ .ts = TD_UNKNOWN, .cpu = TD_UNKNOWN, .tgid = -1, .pid = -1 };
	struct fields fields = fields_of(record, perf->big_endian);
	*body = (struct td_bytes){ fields.at, fields.end - fields.at };
	if (!perf->events.count || !perf->events.at[0]->has_sample_ids)
		return true;
	uint64_t has = perf->events.at[0]->sample_type;
	const struct td_perf_id *id = NULL;
	if (has & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID))
		id = find_id(perf, record,
			     -1 - (has & PERF_SAMPLE_IDENTIFIER ? 0 : (int)words(has & after_id)));
	start_sample(perf, id, sample);
	has = sample->event->sample_type;
	size_t size = 8 * (size_t)words(has & all);
	if (size > body->size)
		return false;
	body->size -= size;
	fields.at += body->size;
	read_task_and_time(&fields, has, sample);
	read_cpu(&fields, has, sample);
	return true;
}

/*
 * The kernel's ring-buffer pages. A page is a u64 time, a commit word of one kernel long, and entries. An
 * entry starts with a u32 of a 5-bit type and a 27-bit step in time.
 */
#include "base/workers.h"
#include "read/dat/pages.h"

enum {
	TYPE_LONG = 0, // its length follows; up to 28, the type is the length in words
	TYPE_PADDING = 29,
	TYPE_TIME_EXTEND = 30,
	TYPE_TIME_STAMP = 31,
	DELTA_BITS = 27,
	STAMP_BITS = 59,
};

#define DELTA_MASK ((UINT32_C(1) << DELTA_BITS) - 1)
#define COMMIT_LENGTH ((UINT32_C(1) << 27) - 1)
#define COMMIT_HAS_LOST_COUNT (UINT32_C(1) << 30)
#define COMMIT_LOST_EVENTS (UINT32_C(1) << 31)

/* Clocks may step back a little. No page spans years. */
#define TIME_SLACK (UINT64_C(1) << 30)
#define MAX_PAGE_SPAN (UINT64_C(1) << 57)

/* A position among one page's entries. */
struct walk {
	const uint8_t *at, *end;
	uint64_t time, time_limit;
};

enum step {
	STEP_EVENT,
	STEP_END,
	STEP_DAMAGE,
};

struct dat_stream {
	struct td_stream stream;
	struct walk walk;
	bool big_endian, converts_time, is_tod;
	struct td_catalog *catalog;
	uint64_t clock_hz;
	struct td_page page;
	bool is_page_checked;
	uint64_t last_time; // of the last event, before any conversion
	const char *fault; // why the page's entries end early, or NULL
	struct td_pages pages;
};

/* A stamp lacks the top bits, which are those of the time before it, unless it has just wrapped. */
static uint64_t complete_stamp(uint64_t stamp, uint64_t before)
{
	uint64_t top = before >> STAMP_BITS << STAMP_BITS;
	bool has_wrapped = before - top > stamp + (UINT64_C(1) << (STAMP_BITS - 1));
	return top + stamp + ((uint64_t)has_wrapped << STAMP_BITS);
}

static inline enum step take_event(struct walk *walk, unsigned header_size, uint64_t size, uint32_t delta,
				   struct td_bytes *event)
{
	if (td_unlikely(header_size + size > (size_t)(walk->end - walk->at)))
		return STEP_DAMAGE;
	*event = (struct td_bytes){ walk->at + header_size, size };
	walk->at += header_size + size;
	walk->time += delta;
	return STEP_EVENT;
}

static inline __attribute__((always_inline)) enum step next_event(struct walk *walk, bool big_endian,
								  struct td_bytes *event)
{
	for (size_t left; (left = walk->end - walk->at);) {
		if (td_unlikely(left < 4))
			return STEP_DAMAGE;
		uint32_t header = td_load(walk->at, 4, big_endian);
		unsigned type = big_endian ? header >> DELTA_BITS : header & 31;
		uint32_t delta = big_endian ? header & DELTA_MASK : header >> 5;
		if (td_likely(type != TYPE_LONG && type < TYPE_PADDING))
			return take_event(walk, 4, 4 * type, delta, event);
		if (type == TYPE_PADDING && !delta)
			return STEP_END;
		if (left < 8)
			return STEP_DAMAGE;

		uint64_t word = td_load(walk->at + 4, 4, big_endian);
		if (type == TYPE_LONG)
			return word > 4 ? take_event(walk, 8, (word - 1) & ~UINT64_C(3), delta, event)
					: STEP_DAMAGE;
		if (type == TYPE_PADDING) {
			if (take_event(walk, 4, word, delta, event) == STEP_DAMAGE)
				return STEP_DAMAGE;
			continue;
		}
		uint64_t time = word << DELTA_BITS | delta;
		walk->time = type == TYPE_TIME_STAMP ? complete_stamp(time, walk->time) : walk->time + time;
		walk->at += 8;
		if (walk->time > walk->time_limit)
			return STEP_DAMAGE;
	}
	return STEP_END;
}

static enum step walk_to_end(struct walk *walk, bool big_endian)
{
	struct td_bytes event;
	enum step step;
	do
		step = next_event(walk, big_endian, &event);
	while (step == STEP_EVENT);
	return step;
}

/* The next page's time, if that is at hand and follows the last event's; otherwise 0. */
static uint64_t next_page_time(const struct dat_stream *self)
{
	struct td_bytes next = td_pages_peek(&self->pages);
	uint64_t time = next.size >= 8 ? td_load(next.data, 8, self->big_endian) : 0;
	return time >= self->last_time ? time : 0;
}

/* Whether a page's @time lies outside those of its neighbours, which agree with each other. */
static bool is_out_of_sequence(const struct dat_stream *self, uint64_t time)
{
	uint64_t next = next_page_time(self);
	return next && (time + TIME_SLACK < self->last_time || time > next + TIME_SLACK);
}

/*
 * Garbage easily reads as entries. An unknown id or a leap in time is therefore believed only if the rest of
 * the page is in order, and ends before the next page begins.
 */
static __attribute__((noinline)) bool is_rest_of_page_sound(struct dat_stream *self)
{
	if (self->is_page_checked)
		return true;
	self->is_page_checked = true;
	struct walk trial = self->walk;
	if (walk_to_end(&trial, self->big_endian) == STEP_DAMAGE && !self->fault)
		return false;
	uint64_t next = next_page_time(self), start = td_load(self->page.data, 8, self->big_endian);
	return trial.time < start + MAX_PAGE_SPAN && (!next || trial.time <= next + TIME_SLACK / 1024);
}

static inline enum step next_sound_event(struct dat_stream *self, struct td_bytes *event, uint16_t *id)
{
	uint64_t before = self->walk.time;
	enum step step = next_event(&self->walk, self->big_endian, event);
	if (td_unlikely(step != STEP_EVENT))
		return step;
	*id = td_load(event->data, 2, self->big_endian);
	bool is_usual = self->walk.time - before < TIME_SLACK && td_catalog_describes(self->catalog, *id);
	return td_likely(is_usual) || is_rest_of_page_sound(self) ? STEP_EVENT : STEP_DAMAGE;
}

/* Where zeros have replaced the end of a page, the event that they begin in would pass for whole. */
static void drop_zeroed_end(struct dat_stream *self)
{
	const uint8_t *zeros = self->walk.end;
	while (zeros > self->walk.at && !zeros[-1])
		zeros--;
	if (self->walk.end - zeros < 8)
		return;
	struct walk trial = self->walk;
	if (walk_to_end(&trial, self->big_endian) == STEP_DAMAGE && trial.at + 4 > zeros) {
		self->walk.end = zeros;
		self->fault = self->fault ?: "has a page that ends in zeros";
	}
}

static void note_lost_events(struct dat_stream *self, uint32_t commit, size_t count_at)
{
	unsigned long_size = self->catalog->abi.long_size;
	int64_t count = 0;
	if ((commit & COMMIT_HAS_LOST_COUNT) && count_at + long_size <= self->page.size)
		count = td_load(self->page.data + count_at, long_size, self->big_endian);
	bool is_plausible = count > 0 && count < INT64_C(1) << 48;
	td_stream_add_gap(&self->stream, TD_GAP_DROPPED, is_plausible ? count : TD_UNKNOWN);
}

static void enter_page(struct dat_stream *self)
{
	const struct td_page *page = &self->page;
	unsigned long_size = self->catalog->abi.long_size;
	size_t start = 8 + long_size;
	if (page->size < start) {
		self->fault = "is cut short";
		return;
	}
	uint64_t time = td_load(page->data, 8, self->big_endian);
	uint32_t commit = td_load(page->data + 8, long_size, self->big_endian);
	size_t end = start + (commit & COMMIT_LENGTH);
	uint64_t time_limit = self->is_tod ? UINT64_MAX - MAX_PAGE_SPAN - TIME_SLACK : TD_TIME_LIMIT;
	if (end > self->pages.page_size || time > time_limit || (!time && !commit) ||
	    is_out_of_sequence(self, time)) {
		self->fault = commit ? "has a damaged page" : "has a page of zeros";
		return;
	}
	if (commit & COMMIT_LOST_EVENTS)
		note_lost_events(self, commit, end);
	if (end > page->size)
		self->fault = "is cut short";
	self->walk =
		(struct walk){ page->data + start, page->data + td_min(end, page->size), time, time_limit };
	drop_zeroed_end(self);
}

static __attribute__((noinline)) struct td_error *turn_page(struct dat_stream *self, enum step last_step)
{
	const char *fault = td_take(self->fault);
	self->walk = (struct walk){ 0 };
	self->is_page_checked = false;
	if (fault || last_step == STEP_DAMAGE)
		TD_TRY(td_pages_damaged(&self->pages, fault ?: "has a damaged record"));
	if (self->pages.extent->lacks_start && !self->stream.record.type && !self->stream.gap_count)
		td_stream_add_gap(&self->stream, TD_GAP_OVERWRITTEN, TD_UNKNOWN);
	TD_TRY(td_pages_next(&self->pages, &self->page));
	if (self->page.data)
		enter_page(self);
	return NULL;
}

static inline void give(struct dat_stream *self, const struct td_catalog_entry *entry, struct td_bytes event)
{
	struct td_record *record = &self->stream.record;
	record->type = &entry->type;
	record->data = event.data;
	record->size = event.size;
	record->ts = (int64_t)(self->last_time = self->walk.time);
	self->stream.position = self->page.position + (event.data - self->page.data);
	record->pid = (int32_t)td_field_number(entry->pid, record, 0);
}

static __attribute__((noinline)) struct td_error *next_of_any_form(struct td_stream *stream)
{
	struct dat_stream *self = (struct dat_stream *)stream;
	struct td_record *record = &stream->record;
	struct td_bytes event;
	uint16_t id = 0;
	for (enum step step; td_unlikely((step = next_sound_event(self, &event, &id)) != STEP_EVENT);) {
		TD_TRY(turn_page(self, step));
		if (!self->page.data) {
			record->type = NULL;
			return NULL;
		}
	}
	const struct td_catalog_entry *entry;
	TD_TRY(td_catalog_get(self->catalog, id, &entry));
	give(self, entry, event);
	if (td_unlikely(self->converts_time))
		record->ts =
			td_clock_convert(&self->pages.dat->clock, record->cpu, self->clock_hz,
					 self->is_tod ? td_clock_from_tod(self->walk.time) : self->walk.time);
	return NULL;
}

/* Nearly every entry is a short event of a type that has occurred, and needs none of those checks. */
static struct td_error *next_record(struct td_stream *stream)
{
	struct dat_stream *self = (struct dat_stream *)stream;
	const uint8_t *at = self->walk.at;
	size_t left = self->walk.end - at;
	if (td_unlikely(left < 8 || self->big_endian || self->converts_time))
		return next_of_any_form(stream);
	uint32_t header = td_load(at, 4, false), words = header & 31;
	const struct td_catalog_entry *entry = td_catalog_parsed(self->catalog, td_load(at + 4, 2, false));
	if (td_unlikely(words == TYPE_LONG || words >= TYPE_PADDING || 4 + 4 * words > left || !entry ||
			!entry->type.format))
		return next_of_any_form(stream);
	self->walk.at += 4 + 4 * words;
	self->walk.time += header >> 5;
	give(self, entry, (struct td_bytes){ at + 4, 4 * (size_t)words });
	return NULL;
}

static void skip_towards(struct td_stream *stream, uint64_t position)
{
	td_pages_skip_towards(&((struct dat_stream *)stream)->pages, position);
}

static void close_stream(struct td_stream *stream)
{
	td_pages_free(&((struct dat_stream *)stream)->pages);
	free(stream);
}

struct td_error *td_dat_open_stream(struct td_trace_source *source, size_t index, struct td_stream **stream)
{
	static const struct td_stream_ops ops = { next_record, skip_towards, close_stream };
	struct td_dat *dat = (struct td_dat *)source;
	struct td_dat_extent *extent = &dat->extents.at[index];
	struct dat_stream *self = TD_NEED(td_alloc_apart(sizeof(*self)));
	bool counts_ticks = td_dat_counts_ticks(dat, &dat->buffers.at[extent->buffer]);
	*self = (struct dat_stream){
		.stream = { .ops = &ops, .record = { .cpu = extent->cpu, .buffer = extent->buffer } },
		.big_endian = dat->big_endian,
		.catalog = &dat->trace->catalog,
		.clock_hz = counts_ticks ? dat->trace->options.clock_hz : 0,
	};
	self->is_tod = !strcmp(dat->trace->info.buffers.at[extent->buffer].clock ?: "", TD_TOD_CLOCK);
	self->converts_time = self->is_tod || self->clock_hz || td_clock_changes_times(&dat->clock);
	td_pages_init(&self->pages, dat, extent, &self->stream);
	*stream = &self->stream;
	return NULL;
}

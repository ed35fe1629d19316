/* The one pass over the file's records. Compressed ones are one zstd stream, cut anywhere into records. */
#include "base/file.h"
#include "format/limits.h"
#include "read/perf/perf.h"

#include <inttypes.h>
#include <zstd.h>

enum {
	WINDOW_SIZE = 512 << 10,
	SOUND_RECORDS = 4, // in a row, to believe that the damage is over
	USUAL_TYPES = 128, // a higher one is another recorder's, or damage
};

struct scan {
	struct td_perf *perf;
	uint64_t at, end;
	uint8_t *window;
	uint64_t window_at, window_end;

	ZSTD_DCtx *zstd;
	uint8_t *plain; // what was unpacked, and is not yet a whole record
	size_t plain_size;
	bool stream_is_broken;
};

static void td_drop_scan(struct scan *scan)
{
	free(scan->window);
	free(scan->plain);
	ZSTD_freeDCtx(scan->zstd);
}

/** Have several of the largest records from scan->at on in memory, or else the rest of the data. */
static inline struct td_error *look_ahead(struct scan *scan)
{
	if (td_likely(scan->at + WINDOW_SIZE / 4 <= scan->window_end || scan->window_end == scan->end))
		return NULL;
	size_t wanted = td_min(scan->end - scan->at, WINDOW_SIZE), got;
	TD_TRY(td_read_at(scan->perf->fd, scan->window, wanted, scan->at, &got));
	scan->window_at = scan->at;
	scan->window_end = scan->at + got;
	return got < wanted ? td_error_new(TD_E_IO, "the file shrank while it was read") : NULL;
}

static inline bool is_possible(const struct td_perf_record *record)
{
	return record->size >= TD_PERF_HEADER_SIZE && record->type;
}

static inline bool is_sound(const struct td_perf_record *record)
{
	return is_possible(record) && record->type < USUAL_TYPES;
}

/** A record of an unusual type is believed if another follows where it ends. */
static bool is_followed(const struct scan *scan, const struct td_perf_record *record)
{
	uint64_t next = scan->at + record->size;
	if (!is_possible(record) || next + TD_PERF_HEADER_SIZE > scan->window_end)
		return is_possible(record) && next == scan->end;
	struct td_perf_record follower = td_perf_record_at(scan->perf, record->data + record->size);
	return is_possible(&follower) && follower.type <= UINT16_MAX;
}

/** Any CPU's records may have been there. */
static struct td_error *mark_damage(struct scan *scan, struct td_error *cause)
{
	struct td_perf *perf = scan->perf;
	TD_TRY(td_damage_absorb(&perf->trace->damage, cause));
	perf->last_cpu = TD_UNKNOWN;
	for (size_t cpu = 0; cpu < perf->cpus.count; cpu++)
		if (perf->cpus.at[cpu].is_open || (!perf->cpus.at[cpu].runs.count && perf->run_count))
			TD_TRY(td_perf_add_gap(perf, (int64_t)cpu, perf->cpus.at[cpu].last_ts, TD_GAP_DAMAGED,
					       TD_UNKNOWN));
	return NULL;
}

static inline struct td_error *take(struct scan *scan, const struct td_perf_record *record, uint64_t offset)
{
	struct td_error *error = td_perf_take_record(scan->perf, record, offset);
	scan->perf->order += record->size;
	return td_unlikely(error) ? mark_damage(scan, error) : NULL;
}

static struct td_error *take_unpacked(struct scan *scan)
{
	size_t at = 0;
	while (scan->plain_size - at >= TD_PERF_HEADER_SIZE) {
		struct td_perf_record record = td_perf_record_at(scan->perf, scan->plain + at);
		if (!is_possible(&record))
			return td_error_new(TD_E_CORRUPT, "the compressed records are damaged");
		if (record.size > scan->plain_size - at)
			break;
		TD_TRY(take(scan, &record, TD_PERF_UNPACKED));
		at += record.size;
	}
	scan->plain_size -= at;
	memmove(scan->plain, scan->plain + at, scan->plain_size);
	if (scan->perf->order > TD_RATIO_ALLOWANCE + TD_MAX_RATIO * scan->perf->size)
		return td_error_new(TD_E_LIMIT, "it unpacks to more than the limit of %d times its size",
				    TD_MAX_RATIO);
	return NULL;
}

static struct td_error *unpack(struct scan *scan, const struct td_perf_record *record)
{
	scan->zstd = scan->zstd ?: ZSTD_createDCtx();
	scan->plain = scan->plain ?: malloc(WINDOW_SIZE);
	if (!scan->zstd || !scan->plain)
		return td_error_nomem();
	scan->perf->trace->info.compression = "zstd";
	ZSTD_inBuffer in = { record->data, record->size, TD_PERF_HEADER_SIZE };
	if (record->type == TD_PERF_COMPRESSED2) { // it is padded, and so tells its own size
		uint64_t size =
			in.size >= in.pos + 8 ? td_perf_load(scan->perf, record->data + in.pos, 8) : 0;
		in.pos += 8;
		if (in.pos > in.size || size > in.size - in.pos)
			return td_error_new(TD_E_CORRUPT, "the compressed records are damaged");
		in.size = in.pos + size;
	}
	for (bool is_full = true; is_full || in.pos < in.size;) {
		ZSTD_outBuffer out = { scan->plain, WINDOW_SIZE, scan->plain_size };
		size_t status = ZSTD_decompressStream(scan->zstd, &out, &in);
		if (ZSTD_isError(status))
			return td_error_new(TD_E_CORRUPT, "the compressed records are damaged: %s",
					    ZSTD_getErrorName(status));
		scan->plain_size = out.pos;
		is_full = out.pos == out.size;
		TD_TRY(take_unpacked(scan));
	}
	return NULL;
}

static struct td_error *take_compressed(struct scan *scan, const struct td_perf_record *record)
{
	struct td_error *error = scan->stream_is_broken ? NULL : unpack(scan, record);
	scan->stream_is_broken |= error != NULL;
	return error ? mark_damage(scan, error) : NULL;
}

/** Two kinds of record are followed by more than their size says. */
static struct td_error *take_payload(struct scan *scan, const struct td_perf_record *record)
{
	struct td_perf *perf = scan->perf;
	unsigned width = record->type == TD_PERF_AUXTRACE ? 8 : 4;
	if (record->size < TD_PERF_HEADER_SIZE + width)
		return NULL;
	uint64_t start = scan->at, size = td_perf_load(perf, record->data + TD_PERF_HEADER_SIZE, width);
	scan->at += td_min(size, scan->end - start);
	perf->last_cpu = TD_UNKNOWN;
	if (size > scan->end - start)
		TD_TRY(mark_damage(scan, td_error_new(TD_E_CORRUPT, "its last record is cut short")));
	if (record->type == TD_PERF_AUXTRACE)
		return NULL;
	td_scoped(cursor) struct td_cursor formats =
		td_cursor_in_file(perf->fd, start, scan->at, perf->big_endian, NULL);
	return td_perf_read_feature(perf, TD_FEATURE_TRACING_DATA, &formats);
}

static bool records_start_here(const struct scan *scan)
{
	uint64_t at = scan->at;
	for (unsigned i = 0; i < SOUND_RECORDS && at + TD_PERF_HEADER_SIZE <= scan->window_end; i++) {
		struct td_perf_record record =
			td_perf_record_at(scan->perf, scan->window + (at - scan->window_at));
		if (!is_sound(&record))
			return false;
		at += record.size;
	}
	return at <= scan->end;
}

static struct td_error *pass_damage(struct scan *scan)
{
	uint64_t start = scan->at;
	do {
		scan->at++;
		TD_TRY(look_ahead(scan));
	} while (scan->end - scan->at >= TD_PERF_HEADER_SIZE && !records_start_here(scan));
	if (scan->end - scan->at < TD_PERF_HEADER_SIZE)
		scan->at = scan->end;
	scan->stream_is_broken |= scan->zstd != NULL;
	return mark_damage(scan,
			   td_error_new(TD_E_CORRUPT, "%" PRIu64 " bytes at byte %" PRIu64 " are damaged",
					scan->at - start, start));
}

struct td_error *td_perf_scan(struct td_perf *perf, uint64_t start, uint64_t end, bool *is_cut)
{
	td_scoped(scan) struct scan scan = { perf, start, end, malloc(WINDOW_SIZE), start, start };
	if (!scan.window)
		return td_error_nomem();
	while (end - scan.at >= TD_PERF_HEADER_SIZE) {
		TD_TRY(look_ahead(&scan));
		uint64_t offset = scan.at;
		struct td_perf_record record =
			td_perf_record_at(perf, scan.window + (offset - scan.window_at));
		if (td_unlikely(!is_sound(&record)) && !is_followed(&scan, &record)) {
			TD_TRY(pass_damage(&scan));
			continue;
		}
		if (record.size > end - offset)
			break;
		scan.at += record.size;
		if (td_unlikely(record.type == TD_PERF_COMPRESSED || record.type == TD_PERF_COMPRESSED2))
			TD_TRY(take_compressed(&scan, &record));
		else
			TD_TRY(take(&scan, &record, offset));
		if (td_unlikely(record.type == TD_PERF_TRACING_DATA || record.type == TD_PERF_AUXTRACE))
			TD_TRY(take_payload(&scan, &record));
		else if (record.type == PERF_RECORD_SAMPLE)
			scan.at += td_perf_take_usual_samples(
				perf,
				(struct td_bytes){ record.data + record.size, scan.window_end - scan.at },
				scan.at);
	}
	*is_cut = scan.at < end || (scan.plain_size && !scan.stream_is_broken);
	return NULL;
}

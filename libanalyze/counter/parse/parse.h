/* Counter files to counts. Each parser takes text that ends in NUL, with plain newlines and no BOM. */
#pragma once

#include "base/buf.h"
#include "counter/counts.h"
#include "counter/lines.h"

/* The limits of docs/limits.md. */
enum {
	TD_COUNTER_MAX_BYTES = 1 << 30,
	TD_COUNTER_MAX_ITEMS = 10000000, // lines of a table, objects of JSON, or samples
	TD_COUNTER_HEAD_BYTES = 1 << 20, // tell the format; the command's own output may stand before perf's
};

struct td_counter_file {
	const char *name; // as the user gave it
	bool big_endian; // of the machine, where a file has bare bytes
	const struct td_observer *observer; // its warnings do not name the file
	size_t size; // of the text, for the observer
};

/** Whether the first @size bytes of a file are those of a counter file. */
bool td_counter_file_recognise(const void *bytes, size_t size);
/** Read a whole file of any kind, in UTF-8 or UTF-16 and with any line ends. Errors name the line. */
struct td_error *td_counter_file_parse(const struct td_counter_file *file, const void *bytes, size_t size,
				       struct td_counts *counts);

struct td_counter_format {
	bool is_json; // otherwise each count has a line
	bool (*recognise)(const char *text);
	struct td_error *(*parse)(const struct td_counter_file *file, const char *text,
				  struct td_counts *counts);
};

extern const struct td_counter_format td_perf_json_format, td_perf_text_format, td_perf_csv_format,
	td_simpleperf_format, td_bpftrace_format, td_bpftrace_text_format, td_bpftool_format;

/** Report that a parser has come to @at in @text. An error means that the user wants it stopped. */
static inline struct td_error *td_counter_progress(const struct td_counter_file *file, const char *text,
						   const char *at)
{
	return td_progress(file->observer, at - text, 2 * file->size); // storing the counts is the other half
}

/* Counter files to counts. Each parser takes text that ends in NUL, with plain newlines and no BOM. */
#pragma once

#include "base/buf.h"
#include "counter/counts.h"
#include "counter/lines.h"

struct td_counter_file {
	const char *name; // as the user gave it
	bool big_endian; // of the machine, where a file has bare bytes
	const struct td_observer *observer; // its warnings do not name the file
};

/** Whether the first @size bytes of a file are those of a counter file. */
bool td_counter_file_recognise(const void *bytes, size_t size);
/** Read a whole file of any kind, in UTF-8 or UTF-16 and with any line ends. Errors name the line. */
struct td_error *td_counter_file_parse(const struct td_counter_file *file, const void *bytes, size_t size,
				       struct td_counts *counts);

struct td_counter_format {
	bool (*recognise)(const char *text);
	struct td_error *(*parse)(const struct td_counter_file *file, const char *text,
				  struct td_counts *counts);
};

extern const struct td_counter_format td_perf_json_format, td_perf_text_format, td_perf_csv_format,
	td_bpftrace_format, td_bpftool_format;

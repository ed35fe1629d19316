/* Making a database from a trace. */
#ifndef TD_IMPORT_H
#define TD_IMPORT_H

#include <td/base.h>

enum td_writer {
	TD_WRITER_BULK, // writes SQLite's pages directly
	TD_WRITER_SQL, // one INSERT a row: the same rows, much more slowly
};

/** Lists end with NULL, and a NULL list is empty. */
struct td_import_options {
	size_t size;
	const char *output; // NULL for td_import_default_output()
	bool force; // overwrite a file that is not one of our databases
	bool strict; // refuse a damaged trace, rather than salvage it
	enum td_writer writer;
	unsigned jobs; // threads; 0 is one for each core
	struct td_observer observer;

	// Which events get rows. Threads, scheduling and spans are still derived from all of them.
	const char *const *events; // globs on "name", "system" or "system:name"
	const char *const *filters; // as trace-cmd report -F takes them
	const char *from, *to, *cpus; // as in struct td_selection; these limit the derived rows too

	const char *clock_hz; // "2445.4MHz": the rate of a clock that counts ticks, to store nanoseconds
	const char *kallsyms, *vmlinux; // files that stand in for the trace's kernel symbols
	const char *kaslr; // in hex: how far the kernel lay from vmlinux's addresses
	const char *const *maps; // "PID=FILE", a saved /proc/PID/maps

	// For the output of perf stat, bpftool and bpftrace.
	const char *into; // add it to this database, in one transaction and only once, in place of an output
	const char *at; // when its run began, as in struct td_selection
	bool big_endian; // how to read a BPF map that has no BTF

	// Compare every record and field with what libtracecmd reads, in a child process; a difference is
	// TD_E_CORRUPT. An output that is already this file's whole import is compared as it is, unless other
	// options ask for a new one. No other thread may be using SQLite.
	bool verify;

	const char *machine; // of a text that holds several machines' events, the one to import
	const char *topology; // a file with the output of lscpu or lscpu -p
	const char *
		sysroot; // the traced machine's files, to unwind the stacks of perf record --call-graph dwarf
};

struct td_import_summary {
	size_t size;
	int64_t events, skipped; // those with rows, and those that the selection left out
	int64_t duration; // from the first event to the last
	int64_t gaps, uncounted_gaps;
	int64_t lost; // events in the gaps that have a count
	bool ticks; // duration is not in nanoseconds
	bool partial; // the file was damaged; the observer was told how
	bool counters; // it was a counter file, and only the two below are set
	int64_t metrics, samples; // that were added
	bool reused; // the output was only verified, and of the members above only events is set
	bool verified; // if not, though it was asked for, the observer was told why
	int64_t verified_events, verified_fields;
	int64_t unmarked; // events that the kernel counted as lost, outside any gap
};

/**
 * Import the file at @path, or standard input for "-". The database appears whole or not at all, and an
 * earlier one of that name becomes NAME.old. @options and @summary may be NULL; set @summary's size.
 */
TD_API struct td_error *td_import(const char *path, const struct td_import_options *options,
				  struct td_import_summary *summary);

/** "dir/trace.db" for "dir/trace.dat" or "dir/trace.dat.zst". Free it; NULL when out of memory. */
TD_API char *td_import_default_output(const char *path);

#endif

/* Writing a trace in the formats of other programs. docs/export.md is the manual. */
#ifndef TD_EXPORT_H
#define TD_EXPORT_H

#include <td/latency.h>
#include <td/output.h>

struct td_export_options {
	size_t size;
	const char *format; // see td_export_formats()
	struct td_selection selection;
	/** perfetto: events to add as they are, as in td_show_options; a NULL follows the last. */
	const char *const *events;
	/** folded, flamegraph: "functions", "samples", "events" or "offcpu"; NULL is the first there is. */
	const char *stacks;
	const char *kind; // kernelshark: the kind of latency whose worst case is marked; NULL is "runq"
	const char *trace_file; // kernelshark: where the trace.dat is now; NULL is where it was imported from
	const struct td_definitions *definitions; // for td_export_check(), which has no database to ask
};

/** The formats: name, the extension of its files, and summary. */
TD_API struct td_error *td_export_formats(struct td_table **table);
/** Whether the words in @options are valid and suit the format, as far as that can be told with no trace. */
TD_API struct td_error *td_export_check(const struct td_export_options *options);

/** What was left out goes to the database's observer. A binary format is not written to a terminal. */
TD_API struct td_error *td_export(struct td_db *db, const struct td_export_options *options, FILE *out);
/** Write it to a file, as td/output.h describes. */
TD_API struct td_error *td_export_save(struct td_db *db, const struct td_export_options *options,
				       const char *path);
/** The same, with @output, which may be NULL. */
TD_API struct td_error *td_export_save_with(struct td_db *db, const struct td_export_options *options,
					    const char *path, const struct td_output_options *output);

#endif

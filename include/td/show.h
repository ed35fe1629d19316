/* Printing a trace's events, and what it holds. docs/show.md is the manual. */
#ifndef TD_SHOW_H
#define TD_SHOW_H

#include <td/db.h>
#include <td/table.h>

struct td_show_options {
	size_t size;
	struct td_selection selection;
	const char *const *events; // "sched", "irq_*,sched:sched_switch"; a NULL follows the last
	const char *around; // a time: show only the events next to it
	unsigned context; // how many on each side of that; 0 is 20
	unsigned limit; // show only the first so many; 0 is all
	unsigned tail; // show only the last so many; 0 is all
	bool raw; // name=value, in place of the kernel's print formats
	bool user_symbols; // name the frames of user stacks, which reads the traced programs' files
	const char *const *filters; // as in td_import_options: keep what any of them matches
	const char *involving; // pids, "1,4-7": keep what they recorded, and the events that name them
	const char *slowest; // a glob: show only the longest call of such a function, as a tree
	bool calls; // show function_graph as a tree of calls, and other events as comments in it
};

/**
 * Print the selected events in time order, with the gaps among them. The table format is that of
 * trace-cmd report -N -t; the others have a row for each. @options and @print may be NULL.
 */
TD_API struct td_error *td_show_events(struct td_db *db, const struct td_show_options *options,
				       const struct td_print_options *print, FILE *out);

/**
 * The same for @count traces, merged by time. Each line starts with the name of its trace, and rows get the
 * column trace. A time such as "+1s" counts from the start of the earliest.
 */
TD_API struct td_error *td_show_merged(struct td_db *const *dbs, size_t count,
				       const struct td_show_options *options,
				       const struct td_print_options *print, FILE *out);

/**
 * Print what the trace holds, what it lost, and which analyses it supports. The formats for programs have
 * a row for each fact: section, name, value and detail. @print may be NULL.
 */
TD_API struct td_error *td_show_info(struct td_db *db, const struct td_print_options *print, FILE *out);

#endif

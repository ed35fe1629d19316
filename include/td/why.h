/* Why threads were delayed, and what is wrong in a trace as a whole. docs/why.md has the rules. */
#ifndef TD_WHY_H
#define TD_WHY_H

#include <td/db.h>
#include <td/table.h>

struct td_why_options {
	size_t size;
	struct td_selection selection;
	unsigned worst; // how many delays to explain; 0 is one
	bool realtime; // only delays of real-time threads
	const char *at; // a time: explain the time off the CPU that holds it
};

/** Explained delays, the worst first. They do not refer to the database. */
struct td_why;

/**
 * Explain the worst delays of the selected threads. With @options->at, explain their time off the CPU
 * around that time instead. With a window, one selected thread and no @options->worst, explain that window
 * of its life. Fails with TD_E_NOT_FOUND, saying why, if there is nothing to explain. @options may be NULL.
 */
TD_API struct td_error *td_why_explain(struct td_db *db, const struct td_why_options *options,
				       struct td_why **why);
/** NULL is fine. */
TD_API void td_why_free(struct td_why *why);

/** A row for each delay: ts, dur, pid, comm, verdict and more, with its parts and findings as JSON. */
TD_API struct td_error *td_why_table(const struct td_why *why, struct td_table **table);
/**
 * For the table and markdown formats: each verdict, with its parts, timeline and findings. For json:
 * td_why_table(). For csv and tsv: a row for each part.
 */
TD_API struct td_error *td_why_print(const struct td_why *why, const struct td_print_options *options,
				     FILE *out);
/** What a reader must know about how the delays were chosen. NULL past the last note. */
TD_API const char *td_why_note(const struct td_why *why, size_t note);

/**
 * Search the trace for known kinds of trouble. A row for each, the gravest first: severity, kind, cause, ts,
 * dur, count, pid, comm, cpu, text, evidence and command. The notes say what could not be looked for.
 * @selection may be NULL.
 */
TD_API struct td_error *td_findings_table(struct td_db *db, const struct td_selection *selection,
					  struct td_table **table);

#endif

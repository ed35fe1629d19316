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
	bool waits_only; // only waits for a CPU, and no sleeps
	const char *at; // a time: explain the time off the CPU that holds it
	const char *kind; // a kind of tdlat, such as "cycle": explain its worst samples
	const char *on_cpu; // a CPU's number: explain what had that CPU, at that time or in the selection's
			    // window
	struct td_db *host; // for a guest's trace: that of the host, which was recorded with it
};

/** An answer: explained delays or findings, the worst first. It does not refer to the database. */
struct td_why;

/**
 * Explain the worst delays of the selected threads. With @options->at, explain their time off the CPU
 * around that time instead. With a window, one selected thread and no @options->worst, explain that window
 * of its life. Fails with TD_E_NOT_FOUND, saying why, if there is nothing to explain. @options may be NULL.
 */
TD_API struct td_error *td_why_explain(struct td_db *db, const struct td_why_options *options,
				       struct td_why **why);
/** Search the trace for known kinds of trouble; there may be none. @selection may be NULL. */
TD_API struct td_error *td_why_find(struct td_db *db, const struct td_selection *selection,
				    struct td_why **why);
/** Likewise, with the selection and the host of @options. */
TD_API struct td_error *td_why_search(struct td_db *db, const struct td_why_options *options,
				      struct td_why **why);
/** NULL is fine. */
TD_API void td_why_free(struct td_why *why);

/**
 * A row for each delay: ts, dur, pid, comm, reason, culprit_pid, verdict and more, with its parts and
 * findings as JSON. Or a row for each finding: severity, kind, cause, ts, dur, count, pid, comm, cpu, text,
 * evidence and command.
 */
TD_API struct td_error *td_why_table(const struct td_why *why, struct td_table **table);
/**
 * The table and markdown formats give verdicts, parts, timelines, findings and notes. The others give
 * td_why_table(), but csv and tsv have a row for each part of a delay.
 */
TD_API struct td_error *td_why_print(const struct td_why *why, const struct td_print_options *options,
				     FILE *out);
/** What a reader must know about what was and was not searched. NULL past the last note. */
TD_API const char *td_why_note(const struct td_why *why, size_t note);

#endif

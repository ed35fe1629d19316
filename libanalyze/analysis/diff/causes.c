/* Why a latency grew: its delays are explained in both traces, and the causes' times are compared. */
#include "analysis/delay/explanation.h"
#include "analysis/diff/comparison.h"
#include "base/text.h"

enum {
	MOST_ROWS = 10,
	LONGEST_SAMPLES = 100, // are all explained
	OTHER_SAMPLES = 200, // stand in for the rest, at even steps by length
};

struct cause {
	const char *label, *reason, *culprit;
	double time;
};

/* One row, in one run. */
struct inquiry {
	const struct td_difference *row;
	td_delays stretches;
	struct td_strings labels, texts;
	TD_VEC(struct cause) causes; // by the id of their label
	double total;
};

struct inquiries {
	struct inquiry at[MOST_ROWS];
	size_t count;
	const struct td_profile *profile;
	// Being read:
	const struct td_latency_kind *kind;
	struct td_history *history;
};

static void td_drop_inquiries(struct inquiries (*both)[TD_RUNS])
{
	for (enum td_run run = 0; run < TD_RUNS; run++) {
		td_vec_each(inquiry, &(*both)[run]) {
			td_vec_free(&inquiry->stretches);
			td_strings_free(&inquiry->labels);
			td_strings_free(&inquiry->texts);
			td_vec_free(&inquiry->causes);
		}
	}
}

static bool is_same(const char *wanted, const char *text)
{
	return !wanted || (text && strcmp(wanted, text) == 0);
}

static struct td_error *add_stretch(void *context, const struct td_sample *sample)
{
	struct inquiries *inquiries = context;
	if (!td_diff_counts(inquiries->kind, sample) || sample->utid == TD_UNKNOWN || !sample->dur)
		return NULL;
	const char *name = td_diff_name(inquiries->profile, inquiries->kind, sample);
	td_vec_each(inquiry, inquiries) {
		const struct td_difference *row = inquiry->row;
		if (row->latency == inquiries->kind && !td_text_compare(row->name, name) &&
		    is_same(row->comm, td_diff_comm(sample->comm)) &&
		    td_history_shares_clock(inquiries->history, sample->buffer_id))
			return td_vec_push(&inquiry->stretches,
					   (struct td_delay){ TD_DELAY_WINDOW, sample->utid, sample->ts,
							      sample->dur, TD_UNKNOWN });
	}
	return NULL;
}

/* As in "lock: running logger". It has no pids, which differ between runs. */
static void put_label(struct td_buf *label, const struct td_part *part)
{
	const char *cause = td_cause_name(part->cause), *reason = td_reason_name(part->reason);
	if (part->reason == TD_REASON_LOCK || part->reason == TD_REASON_PEER ||
	    part->reason == TD_REASON_IO || part->reason == TD_REASON_HOST)
		td_buf_printf(label, "%s: ", reason);
	td_buf_puts(label, cause);
	if (part->name && part->cause != TD_CAUSE_TIMER_LATE)
		td_buf_printf(label, " %s", td_diff_comm(part->name));
	if (part->via && part->via->comm && !is_same(part->via->comm, part->name))
		td_buf_printf(label, " (%s)", td_diff_comm(part->via->comm));
}

static struct td_error *add_part(struct inquiry *inquiry, const struct td_part *part, double weight)
{
	td_scoped(buf) struct td_buf text = { 0 };
	put_label(&text, part);
	const struct td_string *label =
		TD_NEED(text.failed ? NULL : td_strings_add(&inquiry->labels, text.data, text.size));
	if (label->id == inquiry->causes.count)
		TD_TRY(td_vec_push(&inquiry->causes,
				   (struct cause){ label->text, td_reason_name(part->reason) }));
	struct cause *cause = &inquiry->causes.at[label->id];
	if (!cause->culprit && part->culprit) { // that of the longest delay
		cause->culprit = td_diff_comm(part->culprit->comm);
		TD_TRY(td_keep_text(&inquiry->texts, &cause->culprit));
	}
	cause->time += (double)part->dur * weight;
	inquiry->total += (double)part->dur * weight;
	return NULL;
}

static struct td_error *explain(struct inquiry *inquiry, struct td_history *history,
				const struct td_delay *stretch, double weight)
{
	td_scoped(explanation) struct td_explanation explanation = { 0 };
	TD_TRY(td_explain_parts(history, stretch, &explanation));
	td_vec_each(part, &explanation.parts)
		TD_TRY(add_part(inquiry, part, weight));
	return NULL;
}

static struct td_error *explain_all(struct inquiry *inquiry, struct td_history *history)
{
	td_vec_sort(&inquiry->stretches, td_longest_delay_first);
	size_t count = inquiry->stretches.count;
	for (size_t at = 0, step; at < count; at += step) {
		step = at < LONGEST_SAMPLES ? 1 : td_min(count / OTHER_SAMPLES + 1, count - at);
		TD_TRY(explain(inquiry, history, &inquiry->stretches.at[at + step / 2], (double)step));
	}
	td_vec_free(&inquiry->stretches);
	return NULL;
}

/* One scan serves all the rows of a kind. */
static struct td_error *read_run(void *context, enum td_run run)
{
	struct inquiries *inquiries = (struct inquiries *)context + run;
	const struct td_profile *profile = inquiries->profile;
	td_scoped(history) struct td_history *history = NULL;
	TD_TRY(td_history_open(profile->db, &history));
	if (!history->has_slices)
		return NULL;
	inquiries->history = history;
	td_vec_each(inquiry, inquiries) {
		inquiries->kind = inquiry->row->latency;
		const struct inquiry *first = inquiries->at;
		while (first->row->latency != inquiries->kind)
			first++;
		const struct td_latency_query query = { inquiries->kind, &profile->scope,
							.unwanted =
								TD_BY_CPU | TD_BY_PRIORITY | TD_BY_STACK };
		if (first == inquiry)
			TD_TRY(td_samples_visit(profile->db, &query, add_stretch, inquiries));
		TD_TRY(explain_all(inquiry, history));
	}
	return NULL;
}

static double percent(double part, double whole)
{
	return whole > 0 ? 100 * part / whole : 0;
}

/* The cause that added the most to a delay, or to the total. */
static struct td_error *name_cause(struct td_comparison *comparison, struct td_difference *row,
				   const struct inquiry *before, const struct inquiry *after)
{
	double scale = !strcmp(row->metric, "total") || !row->counts[TD_BEFORE]
			       ? 1
			       : (double)row->counts[TD_AFTER] / (double)row->counts[TD_BEFORE];
	double most = 0;
	td_vec_each(cause, &after->causes) {
		const struct td_string *label =
			td_strings_find(&before->labels, cause->label, strlen(cause->label));
		double earlier = label ? before->causes.at[label->id].time : 0;
		if (cause->time - earlier * scale <= most)
			continue;
		most = cause->time - earlier * scale;
		row->cause = cause->label;
		row->reason = cause->reason;
		row->culprit = cause->culprit;
		row->cause_shares[TD_BEFORE] = percent(earlier, before->total);
		row->cause_shares[TD_AFTER] = percent(cause->time, after->total);
	}
	return td_keep_text(&comparison->texts, &row->cause)
		       ?: td_keep_text(&comparison->texts, &row->culprit);
}

struct td_error *td_compare_causes(struct td_comparison *comparison)
{
	td_scoped(inquiries) struct inquiries both[TD_RUNS] = { { .profile = &comparison->runs[TD_BEFORE] },
								{ .profile = &comparison->runs[TD_AFTER] } };
	struct td_difference *rows[MOST_ROWS];
	size_t count = 0;
	td_vec_each(row, &comparison->rows)
		if (row->latency && row->comm && row->change < TD_CHANGE_DOWN && count < MOST_ROWS)
			rows[count++] = row;
	if (!count)
		return NULL;
	for (enum td_run run = 0; run < TD_RUNS; run++)
		for (both[run].count = 0; both[run].count < count; both[run].count++)
			both[run].at[both[run].count].row = rows[both[run].count];
	TD_TRY(td_for_both_runs(comparison, read_run, both));
	for (size_t i = 0; i < count; i++)
		TD_TRY(name_cause(comparison, rows[i], &both[TD_BEFORE].at[i], &both[TD_AFTER].at[i]));
	return NULL;
}

/* Why a latency grew: its delays are explained in both traces, and the causes' shares are compared. */
#include "analysis/diff/diff.h"
#include "analysis/findings/finders.h"

enum {
	MOST_ROWS = 10,
	LONGEST_SAMPLES = 200, // are all explained
	OTHER_SAMPLES = 300, // stand in for the rest, at even steps by length
};

struct cause {
	const char *label;
	double times[TD_SIDES];
};

struct inquiry {
	struct td_difference *row;
	td_delays delays; // of the side being read
	struct td_strings labels;
	TD_VEC(struct cause) causes; // by the id of their label
	double totals[TD_SIDES];
};

struct inquiries {
	struct inquiry at[MOST_ROWS];
	size_t count;
	// Being read:
	const struct td_latency_kind *kind;
	struct td_history *history;
};

static void td_drop_inquiries(struct inquiries *inquiries)
{
	td_vec_each(inquiry, inquiries) {
		td_vec_free(&inquiry->delays);
		td_strings_free(&inquiry->labels);
		td_vec_free(&inquiry->causes);
	}
}

static bool is_same(const char *wanted, const char *text)
{
	return !wanted || (text && strcmp(wanted, text) == 0);
}

static struct td_error *add_delay(void *context, const struct td_sample *sample)
{
	struct inquiries *inquiries = context;
	if (sample->quality == TD_CUT || sample->utid == TD_UNKNOWN ||
	    (sample->open && !(inquiries->kind->traits & TD_KIND_WAIT)))
		return NULL;
	struct td_delay delay = { .kind = TD_DELAY_WINDOW,
				  .utid = sample->utid,
				  .ts = sample->ts,
				  .dur = sample->dur,
				  .cpu = TD_UNKNOWN };
	td_vec_each(inquiry, inquiries) {
		const struct td_difference *row = inquiry->row;
		if (row->latency == inquiries->kind && is_same(row->name, sample->name) &&
		    is_same(row->comm, td_diff_comm(sample->comm)) &&
		    td_history_shares_clock(inquiries->history, sample->buffer_id))
			return td_vec_push(&inquiry->delays, delay);
	}
	return NULL;
}

/* Without the pid, which differs between runs. */
static struct td_error *add_part(struct inquiry *inquiry, enum td_side side, const struct td_part *part,
				 double weight)
{
	td_scoped(buf) struct td_buf text = { 0 };
	td_buf_puts(&text, td_cause_name(part->cause));
	if (part->name && part->cause != TD_CAUSE_TIMER_LATE)
		td_buf_printf(&text, " %s", td_diff_comm(part->name));
	const struct td_string *label =
		text.failed ? NULL : td_strings_add(&inquiry->labels, text.data, text.size);
	if (!label)
		return td_error_nomem();
	TD_TRY(td_vec_extend(&inquiry->causes, label->id + 1));
	inquiry->causes.at[label->id].label = label->text;
	inquiry->causes.at[label->id].times[side] += (double)part->dur * weight;
	inquiry->totals[side] += (double)part->dur * weight;
	return NULL;
}

static struct td_error *explain(struct inquiry *inquiry, enum td_side side, struct td_history *history,
				const struct td_delay *delay, double weight)
{
	td_scoped(explanation) struct td_explanation explanation = { 0 };
	td_scoped(ledger) struct td_ledger ledger = { 0 };
	TD_TRY(td_charge_delay(history, delay, &explanation, &ledger));
	td_vec_each(part, &explanation.parts)
		TD_TRY(add_part(inquiry, side, part, weight));
	return NULL;
}

static struct td_error *explain_all(struct inquiry *inquiry, enum td_side side, struct td_history *history)
{
	td_vec_sort(&inquiry->delays, td_longest_delay_first);
	size_t count = inquiry->delays.count;
	for (size_t at = 0, step; at < count; at += step) {
		step = at < LONGEST_SAMPLES ? 1 : td_min(count / OTHER_SAMPLES + 1, count - at);
		TD_TRY(explain(inquiry, side, history, &inquiry->delays.at[at + step / 2], (double)step));
	}
	inquiry->delays.count = 0;
	return NULL;
}

/* One scan serves all the rows of a kind. */
static struct td_error *read_side(struct inquiries *inquiries, const struct td_diff_side *from,
				  enum td_side side)
{
	td_scoped(history) struct td_history *history = NULL;
	TD_TRY(td_history_open(from->db, &history));
	inquiries->history = history;
	td_vec_each(inquiry, inquiries) {
		inquiries->kind = inquiry->row->latency;
		const struct inquiry *first = inquiries->at;
		while (first->row->latency != inquiries->kind)
			first++;
		const struct td_latency_query query = { .kind = inquiries->kind,
							.scope = &from->scope,
							.unwanted =
								TD_BY_CPU | TD_BY_PRIORITY | TD_BY_STACK };
		if (first == inquiry)
			TD_TRY(td_samples_visit(from->db, &query, add_delay, inquiries));
		TD_TRY(explain_all(inquiry, side, history));
	}
	return NULL;
}

static double share(const struct inquiry *inquiry, const struct cause *cause, enum td_side side)
{
	return inquiry->totals[side] > 0 ? 100 * cause->times[side] / inquiry->totals[side] : 0;
}

/* Of the causes whose share did not shrink, the one that added the most to a delay, or to the total. */
static struct td_error *name_cause(struct td_comparison *comparison, const struct inquiry *inquiry)
{
	struct td_difference *row = inquiry->row;
	double scale = strcmp(row->metric, "total") == 0
			       ? 1
			       : (double)row->counts[TD_AFTER] / (double)row->counts[TD_BEFORE];
	double most = 0;
	td_vec_each(cause, &inquiry->causes) {
		double was = share(inquiry, cause, TD_BEFORE), is = share(inquiry, cause, TD_AFTER);
		double growth = cause->times[TD_AFTER] - cause->times[TD_BEFORE] * scale;
		if (is >= was - 1 && growth > most) {
			most = growth;
			row->cause = cause->label;
			row->cause_shares[TD_BEFORE] = was;
			row->cause_shares[TD_AFTER] = is;
		}
	}
	return td_comparison_keep(comparison, &row->cause);
}

struct td_error *td_compare_causes(struct td_comparison *comparison)
{
	td_scoped(inquiries) struct inquiries inquiries = { 0 };
	td_vec_each(row, &comparison->rows)
		if (row->latency && row->comm && row->change < TD_CHANGE_DOWN && inquiries.count < MOST_ROWS)
			inquiries.at[inquiries.count++].row = row;
	for (enum td_side side = TD_BEFORE; side < TD_SIDES; side++)
		TD_TRY(read_side(&inquiries, &comparison->sides[side], side));
	td_vec_each(inquiry, &inquiries)
		TD_TRY(name_cause(comparison, inquiry));
	return NULL;
}

/* Lists of samples, and the longest of a kind. */
#include "analysis/latency.h"

struct contest {
	struct td_samples *worst;
	size_t limit;
	int64_t floor; // a shorter sample cannot be among the longest
};

struct td_error *td_keep_text(struct td_strings *texts, const char **text)
{
	if (!*text)
		return NULL;
	const struct td_string *string = td_strings_add(texts, *text, strlen(*text));
	if (!string)
		return td_error_nomem();
	*text = string->text;
	return NULL;
}

struct td_error *td_samples_add(struct td_samples *samples, const struct td_sample *sample)
{
	struct td_sample copy = *sample;
	TD_TRY(td_keep_text(&samples->texts, &copy.comm));
	TD_TRY(td_keep_text(&samples->texts, &copy.name));
	return td_vec_push(&samples->all, copy);
}

static int longest_first(const void *left, const void *right)
{
	const struct td_sample *a = left, *b = right;
	if (a->dur != b->dur)
		return td_compare(b->dur, a->dur);
	return a->ts != b->ts ? td_compare(a->ts, b->ts) : td_compare(a->utid, b->utid);
}

void td_samples_sort(struct td_samples *samples)
{
	td_vec_sort(&samples->all, longest_first);
}

void td_samples_free(struct td_samples *samples)
{
	td_vec_free(&samples->all);
	td_strings_free(&samples->texts);
}

static void keep_longest(struct contest *contest)
{
	struct td_samples *worst = contest->worst;
	td_samples_sort(worst);
	if (contest->limit && worst->all.count > contest->limit) {
		worst->all.count = contest->limit;
		contest->floor = worst->all.at[contest->limit - 1].dur;
	}
}

static struct td_error *compete(void *context, const struct td_sample *sample)
{
	struct contest *contest = context;
	struct td_samples *worst = contest->worst;
	if (sample->match != TD_MATCHED && !sample->open)
		return NULL;
	if (sample->quality == TD_SAMPLE_CUT) {
		worst->cut++;
		return NULL;
	}
	worst->seen++;
	if (sample->dur < contest->floor)
		return NULL;
	TD_TRY(td_samples_add(worst, sample));
	if (contest->limit && worst->all.count / 2 > contest->limit)
		keep_longest(contest);
	return NULL;
}

struct td_error *td_samples_worst(struct td_db *db, const struct td_latency_query *query, size_t limit,
				  struct td_samples *worst)
{
	struct contest contest = { worst, limit };
	TD_TRY(td_samples_visit(db, query, compete, &contest));
	keep_longest(&contest);
	return NULL;
}

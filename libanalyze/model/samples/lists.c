/* Lists of samples, and the longest of many. */
#include "model/samples/samples.h"

struct td_error *td_keep_text(struct td_strings *texts, const char **text)
{
	if (!*text)
		return NULL;
	const struct td_string *string = TD_NEED(td_strings_add(texts, *text, strlen(*text)));
	*text = string->text;
	return NULL;
}

struct td_error *td_samples_add(struct td_samples *samples, const struct td_sample *sample)
{
	struct td_sample copy = *sample;
	TD_TRY(td_keep_text(&samples->texts, &copy.comm));
	TD_TRY(td_keep_text(&samples->texts, &copy.name));
	TD_TRY(td_keep_text(&samples->texts, &copy.caller));
	copy.cycle = NULL;
	copy.values = NULL;
	return td_vec_push(&samples->all, copy);
}

TD_DEFINE_ORDER(longest_first, struct td_sample,
		td_compare(b->dur, a->dur) ?: (td_compare(a->ts, b->ts) ?: td_compare(a->utid, b->utid)));

void td_samples_keep_longest(struct td_samples *samples, size_t limit)
{
	td_vec_sort(&samples->all, longest_first);
	if (samples->all.count > limit) {
		samples->floor = samples->all.at[limit].dur;
		samples->all.count = limit;
	}
}

struct td_error *td_samples_offer(struct td_samples *samples, const struct td_sample *sample, size_t limit)
{
	if (sample->dur < samples->floor)
		return NULL;
	TD_TRY(td_samples_add(samples, sample));
	if (samples->all.count / 2 > limit)
		td_samples_keep_longest(samples, limit);
	return NULL;
}

void td_samples_free(struct td_samples *samples)
{
	td_vec_free(&samples->all);
	td_strings_free(&samples->texts);
}

#include "analysis/delay/explanation.h"

/* What is the same for all parts of one culprit. */
static const struct td_string *key_of(struct td_strings *keys, struct td_buf *key, const struct td_part *part)
{
	td_buf_truncate(key, 0);
	td_buf_add(key, &part->utid, sizeof(part->utid));
	td_buf_add(key, &part->reason, sizeof(part->reason));
	td_buf_puts(key, part->label);
	return key->failed ? NULL : td_strings_add(keys, key->data, key->size);
}

static int longest_first(const void *left, const void *right)
{
	const struct td_culprit *a = left, *b = right;
	return a->dur != b->dur ? td_compare(b->dur, a->dur) : td_compare(a->part, b->part);
}

struct td_error *td_explanation_culprits(const struct td_explanation *explanation, td_culprits *culprits,
					 size_t *of_part)
{
	td_scoped(strings) struct td_strings keys = { 0 };
	td_scoped(buf) struct td_buf scratch = { 0 };
	td_vec_each(part, &explanation->parts) {
		const struct td_string *key = key_of(&keys, &scratch, part);
		if (!key)
			return td_error_nomem();
		if (of_part)
			of_part[part - explanation->parts.at] = key->id;
		if (key->id == culprits->count)
			TD_TRY(td_vec_push(culprits, (struct td_culprit){ part, 0, true, true }));
		struct td_culprit *culprit = &culprits->at[key->id];
		culprit->dur += part->dur;
		culprit->one_cpu &= part->cpu == culprit->part->cpu;
		culprit->one_chain &= part->via == culprit->part->via;
	}
	td_vec_sort(culprits, longest_first);
	if (!of_part || !culprits->count)
		return NULL;

	td_scoped(free) size_t *places = calloc(culprits->count, sizeof(*places)); // by the id of their key
	if (!places)
		return td_error_nomem();
	for (size_t i = 0; i < culprits->count; i++)
		places[of_part[culprits->at[i].part - explanation->parts.at]] = i;
	for (size_t i = 0; i < explanation->parts.count; i++)
		of_part[i] = places[of_part[i]];
	return NULL;
}

const struct td_culprit *td_main_culprit(const struct td_explanation *explanation,
					 const td_culprits *culprits)
{
	int64_t unknown = 0;
	td_vec_each(culprit, culprits)
		unknown += culprit->part->reason == TD_REASON_UNKNOWN ? culprit->dur : 0;
	// The reason is also unknown where the thread mostly ran.
	if (explanation->reason == TD_REASON_UNKNOWN && culprits->count && unknown < culprits->at[0].dur / 4)
		return culprits->at;
	td_vec_each(culprit, culprits)
		if (culprit->part->reason == explanation->reason)
			return culprit;
	return culprits->at;
}

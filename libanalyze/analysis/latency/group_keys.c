#include "analysis/latency/group_keys.h"

#include "base/times.h"
#include "symbol/resolver.h"

enum {
	MOST_WORDS = 16, // one for each of enum td_latency_key
};

const struct td_group td_empty_group = {
	.utid = TD_UNKNOWN,
	.pid = TD_UNKNOWN,
	.tgid = TD_UNKNOWN,
	.cpu = TD_UNKNOWN,
	.priority = TD_UNKNOWN,
	.node = TD_UNKNOWN,
	.socket = TD_UNKNOWN,
	.core = TD_UNKNOWN,
	.ts = TD_UNKNOWN,
	.figures = { .min = TD_UNKNOWN,
		     .mean = TD_UNKNOWN,
		     .p50 = TD_UNKNOWN,
		     .p90 = TD_UNKNOWN,
		     .p99 = TD_UNKNOWN,
		     .p999 = TD_UNKNOWN,
		     .max = TD_UNKNOWN,
		     .max_ts = TD_UNKNOWN,
		     .open_max = TD_UNKNOWN,
		     .period = TD_UNKNOWN,
		     .jitter = TD_UNKNOWN,
		     .run_p50 = TD_UNKNOWN,
		     .run_max = TD_UNKNOWN },
};

struct known_key {
	size_t index; // of the group
	int64_t words[];
};

/* The program's frames, then the kernel's. */
static struct td_error *resolve_stack(struct td_grouping *grouping, const struct td_sample *sample)
{
	struct td_resolver *resolver = grouping->db->resolver;
	td_scoped(buf) struct td_buf frames = { 0 };
	if (sample->user_stack_id != TD_UNKNOWN) {
		const struct td_stack *stack;
		TD_TRY(td_resolver_stack(resolver, sample->user_stack_id, sample->pid, sample->ts, &stack));
		td_buf_puts(&frames, stack->text ?: "");
	}
	if (sample->kernel_stack_id != TD_UNKNOWN)
		TD_TRY(td_resolver_blocked_path(resolver, sample->kernel_stack_id, &frames));
	TD_TRY(td_buf_check(&frames));
	const char *text = frames.size ? frames.data : NULL;
	TD_TRY(td_keep_text(&grouping->groups->texts, &text));
	return td_vec_push(&grouping->stacks, text);
}

static struct td_error *find_stack(struct td_grouping *grouping, const struct td_sample *sample,
				   const char **stack)
{
	// A user stack's names depend on the thread's maps, which an exec changes along with its comm.
	bool has_user = sample->user_stack_id != TD_UNKNOWN;
	int64_t ids[] = { sample->kernel_stack_id, sample->user_stack_id, has_user ? sample->utid : 0,
			  has_user ? (intptr_t)sample->comm : 0 };
	const struct td_string *seen = TD_NEED(td_strings_add(&grouping->seen_stacks, ids, sizeof(ids)));
	if (seen->id == grouping->stacks.count)
		TD_TRY(resolve_stack(grouping, sample));
	*stack = grouping->stacks.at[seen->id];
	return NULL;
}

static int64_t step_of(const struct td_grouping *grouping, int64_t ts)
{
	const struct td_scope *scope = grouping->query->scope;
	int64_t first = scope ? td_max(scope->from, grouping->db->first_ts) : grouping->db->first_ts;
	int64_t length = grouping->query->step, into = td_time_sub(ts, first) % length;
	return td_time_sub(ts, into < 0 ? into + length : into);
}

static enum td_topology_level level_of(enum td_latency_key key)
{
	if (key == TD_BY_NODE)
		return TD_NODE;
	return key == TD_BY_SOCKET ? TD_SOCKET : TD_CORE;
}

struct td_error *td_grouping_start(struct td_grouping *grouping, struct td_model *model)
{
	unsigned places = grouping->keys & TD_BY_PLACE;
	if (places)
		TD_TRY(td_model_topology(model, &grouping->topology));
	for (; places; places &= places - 1)
		TD_TRY(td_topology_require(&grouping->topology, level_of(places & -places)));
	return NULL;
}

/* One part of a sample's key. Equal texts have one address, so that serves for a text. */
static struct td_error *find_word(struct td_grouping *grouping, const struct td_sample *sample,
				  enum td_latency_key key, int64_t *word)
{
	const char *stack = NULL;
	switch (key) {
	case TD_BY_PID:
		*word = sample->utid;
		break;
	case TD_BY_COMM:
		*word = (intptr_t)sample->comm;
		break;
	case TD_BY_TGID:
		*word = sample->tgid;
		break;
	case TD_BY_CPU:
		*word = sample->cpu;
		break;
	case TD_BY_NAME:
		*word = (intptr_t)sample->name;
		break;
	case TD_BY_PRIORITY:
		*word = sample->priority;
		break;
	case TD_BY_STACK:
		TD_TRY(find_stack(grouping, sample, &stack));
		*word = (intptr_t)stack;
		break;
	case TD_BY_CALLER:
		*word = (intptr_t)sample->caller;
		break;
	case TD_BY_FIELDS:
		*word = sample->values ? (intptr_t)sample->values->fields : 0;
		break;
	case TD_BY_STEP:
		*word = step_of(grouping, sample->ts);
		break;
	default:
		*word = td_topology_group(&grouping->topology, level_of(key), sample->cpu);
	}
	return NULL;
}

static struct td_error *keep_texts(struct td_strings *texts, struct td_group *group)
{
	for (size_t i = 0; i < TD_MAX_FIELDS; i++)
		if (group->fields[i].type == TD_TEXT)
			TD_TRY(td_keep_text(texts, &group->fields[i].text));
	TD_TRY(td_keep_text(texts, &group->comm));
	TD_TRY(td_keep_text(texts, &group->caller));
	return td_keep_text(texts, &group->name);
}

static struct td_error *add_group(struct td_grouping *grouping, const struct td_sample *sample)
{
	unsigned keys = grouping->keys;
	struct td_group group = td_empty_group;
	const struct {
		enum td_latency_key key;
		int64_t *member;
	} numbers[] = { { TD_BY_PID, &group.utid },  { TD_BY_TGID, &group.tgid },
			{ TD_BY_CPU, &group.cpu },   { TD_BY_PRIORITY, &group.priority },
			{ TD_BY_NODE, &group.node }, { TD_BY_SOCKET, &group.socket },
			{ TD_BY_CORE, &group.core }, { TD_BY_STEP, &group.ts } };
	for (size_t i = 0; i < td_countof(numbers); i++)
		if (keys & numbers[i].key)
			TD_TRY(find_word(grouping, sample, numbers[i].key, numbers[i].member));
	if (keys & TD_BY_PID) {
		group.pid = sample->pid;
		group.tgid = sample->tgid;
	}
	group.comm = keys & TD_BY_COMM ? sample->comm : NULL;
	group.name = keys & TD_BY_NAME ? sample->name : NULL;
	group.caller = keys & TD_BY_CALLER ? sample->caller : NULL;
	if (keys & TD_BY_STACK)
		TD_TRY(find_stack(grouping, sample, &group.stack));
	if (keys & TD_BY_FIELDS && sample->values && sample->values->fields)
		memcpy(group.fields, sample->values->fields, sizeof(group.fields));
	TD_TRY(keep_texts(&grouping->groups->texts, &group));
	return td_vec_push(&grouping->groups->all, group);
}

struct td_error *td_grouping_find(struct td_grouping *grouping, const struct td_sample *sample, size_t *index)
{
	int64_t words[MOST_WORDS];
	size_t count = 0;
	uint64_t hash = 0;
	for (unsigned left = grouping->keys; left; left &= left - 1, count++) {
		TD_TRY(find_word(grouping, sample, left & -left, &words[count]));
		hash = hash * 0x9e3779b97f4a7c15U + (uint64_t)words[count];
	}
	struct known_key *known;
	for (; (known = td_map_get(&grouping->known, hash)); hash++) {
		size_t same = 0;
		while (same < count && known->words[same] == words[same])
			same++;
		if (same == count) {
			*index = known->index;
			return NULL;
		}
	}

	known = TD_NEED(td_arena_alloc(&grouping->arena, sizeof(*known) + count * sizeof(*words)));
	*index = known->index = grouping->groups->all.count;
	memcpy(known->words, words, count * sizeof(*words));
	TD_TRY(add_group(grouping, sample));
	return td_map_put(&grouping->known, hash, known);
}

void td_grouping_free(struct td_grouping *grouping)
{
	td_vec_free(&grouping->topology);
	td_map_free(&grouping->known);
	td_arena_free(&grouping->arena);
	td_strings_free(&grouping->seen_stacks);
	td_vec_free(&grouping->stacks);
}

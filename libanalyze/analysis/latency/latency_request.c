#include "analysis/latency/latency_request.h"

#define KEY(member, kind) { #member, kind }, offsetof(struct td_group, member)
#define FIGURE(member, kind, use)                                                                         \
	{                                                                                                 \
		{ #member, kind }, offsetof(struct td_group, figures.member), 0, TD_MEMBER_FIGURE | (use) \
	}

const struct td_member_column td_group_columns[] = {
	{ KEY(pid, TD_COLUMN_PLAIN), TD_BY_PID, TD_MEMBER_ASCENDING },
	{ KEY(tgid, TD_COLUMN_PLAIN), TD_BY_TGID, TD_MEMBER_ASCENDING },
	{ KEY(comm, TD_COLUMN_PLAIN), TD_BY_PID | TD_BY_TGID | TD_BY_COMM,
	  TD_MEMBER_ASCENDING | TD_MEMBER_TEXT },
	{ KEY(cpu, TD_COLUMN_PLAIN), TD_BY_CPU, TD_MEMBER_ASCENDING },
	{ KEY(name, TD_COLUMN_PLAIN), TD_BY_NAME, TD_MEMBER_ASCENDING | TD_MEMBER_TEXT },
	{ KEY(priority, TD_COLUMN_PRIORITY), TD_BY_PRIORITY, TD_MEMBER_ASCENDING },
	FIGURE(count, TD_COLUMN_PLAIN, 0),
	FIGURE(total, TD_COLUMN_DURATION, 0),
	FIGURE(min, TD_COLUMN_DURATION, TD_MEMBER_SPREAD),
	FIGURE(mean, TD_COLUMN_DURATION, 0),
	FIGURE(p50, TD_COLUMN_DURATION, TD_MEMBER_SPREAD),
	FIGURE(p90, TD_COLUMN_DURATION, TD_MEMBER_SPREAD),
	FIGURE(p99, TD_COLUMN_DURATION, TD_MEMBER_SPREAD),
	FIGURE(p999, TD_COLUMN_DURATION, TD_MEMBER_SPREAD),
	FIGURE(max, TD_COLUMN_DURATION, 0),
	FIGURE(max_ts, TD_COLUMN_TIME, TD_MEMBER_ASCENDING),
	FIGURE(cut, TD_COLUMN_PLAIN, TD_MEMBER_IF_ANY),
	FIGURE(open, TD_COLUMN_PLAIN, TD_MEMBER_IF_ANY),
	FIGURE(open_max, TD_COLUMN_DURATION, TD_MEMBER_IF_ANY),
	FIGURE(inferred, TD_COLUMN_PLAIN, TD_MEMBER_IF_ANY),
	FIGURE(unmatched_starts, TD_COLUMN_PLAIN, TD_MEMBER_DETAIL | TD_MEMBER_PAIRS),
	FIGURE(unmatched_ends, TD_COLUMN_PLAIN, TD_MEMBER_DETAIL | TD_MEMBER_PAIRS),
	{ KEY(utid, TD_COLUMN_PLAIN), TD_BY_PID, TD_MEMBER_ASCENDING | TD_MEMBER_DETAIL },
	{ KEY(stack, TD_COLUMN_PLAIN), TD_BY_STACK, TD_MEMBER_ASCENDING | TD_MEMBER_TEXT },
	{ { NULL } },
};

struct td_value td_member_value(const struct td_member_column *column, const void *row)
{
	const void *member = (const char *)row + column->offset;
	return column->use & TD_MEMBER_TEXT ? td_text(*(const char *const *)member)
					    : td_integer_if_known(*(const int64_t *)member);
}

static struct td_error *parse_key(const char *word, size_t length, const struct td_latency_kind *kind,
				  unsigned *keys)
{
	static const char *const names[] = {
		"pid", "comm", "tgid", "cpu", "name", "priority", "stack"
	}; // by bit
	td_scoped(buf) struct td_buf possible = { 0 };
	for (size_t bit = 0; bit < td_countof(names); bit++) {
		if (!(kind->keys & 1U << bit))
			continue;
		if (strlen(names[bit]) == length && !memcmp(names[bit], word, length)) {
			*keys |= 1U << bit;
			return NULL;
		}
		td_buf_printf(&possible, "%s, ", names[bit]);
	}
	return td_error_new(TD_E_INVALID, "cannot group %s by \"%.*s\"; use any of %sor none", kind->name,
			    (int)length, word, td_buf_text(&possible));
}

static struct td_error *parse_keys(const char *list, const struct td_latency_kind *kind, unsigned *keys)
{
	*keys = list ? 0 : kind->default_keys;
	if (!list || !strcmp(list, "none"))
		return NULL;
	do {
		size_t length = strcspn(list, ", ");
		TD_TRY(parse_key(list, length, kind, keys));
		list += length;
		list += strspn(list, ", ");
	} while (*list);
	return NULL;
}

static struct td_error *parse_sort(struct td_latency_request *request)
{
	const char *name = request->options.sort ? request->options.sort : "max";
	td_scoped(buf) struct td_buf possible = { 0 };
	for (const struct td_member_column *each = td_group_columns; each->column.name; each++) {
		if ((each->keys && !(each->keys & request->keys)) ||
		    (each->use & TD_MEMBER_PAIRS && request->query.kind != &td_pair_kind))
			continue;
		if (!strcmp(each->column.name, name)) {
			request->sort = each;
			return NULL;
		}
		td_buf_printf(&possible, "%s%s", possible.size ? ", " : "", each->column.name);
	}
	return td_error_new(TD_E_INVALID, "cannot sort by \"%s\"; the columns are %s", name,
			    td_buf_text(&possible));
}

static struct td_error *parse_start(const char *word, struct td_latency_query *query)
{
	if (!word)
		return NULL;
	if (query->kind->source != TD_FROM_WAITS)
		return td_error_new(TD_E_INVALID, "a start event applies to wakeup and runq, not to %s",
				    query->kind->name);
	if (!strcmp(word, "waking"))
		query->start = TD_START_WAKING;
	else if (!strcmp(word, "wakeup"))
		query->start = TD_START_WAKEUP;
	else
		return td_error_new(TD_E_INVALID, "the start event is waking or wakeup, not \"%s\"", word);
	return NULL;
}

static struct td_error *parse_kind(const struct td_latency_options *options,
				   const struct td_latency_kind **kind)
{
	if (!options->pair_start && !options->pair_end)
		return td_latency_kind_find(options->kind ? options->kind : "wakeup", kind);
	*kind = &td_pair_kind;
	if (!options->pair_start || !options->pair_end || options->kind)
		return td_error_new(TD_E_INVALID, "a pair needs a start event and an end event, and no kind");
	return NULL;
}

struct td_error *td_latency_request_parse(const struct td_latency_options *options,
					  struct td_latency_request *request)
{
	TD_TRY(td_options_copy(&request->options, sizeof(request->options), options));
	options = &request->options;
	struct td_latency_query *query = &request->query;
	*query = (struct td_latency_query){ .scope = &request->scope,
					    .name = options->name,
					    .self = options->self,
					    .pair_start = options->pair_start,
					    .pair_end = options->pair_end };
	TD_TRY(parse_kind(options, &query->kind));
	if (query->self && query->kind->source != TD_FROM_SPANS)
		return td_error_new(TD_E_INVALID, "only spans have a self time, and %s is not one",
				    query->kind->name);
	TD_TRY(parse_start(options->start, query));
	TD_TRY(parse_keys(options->by, query->kind, &request->keys));
	return parse_sort(request);
}

struct td_error *td_latency_check(const struct td_latency_options *options)
{
	struct td_latency_request request = { 0 };
	return td_latency_request_parse(options, &request);
}

/* Unknown values go last, and equal ones keep the worst first. */
static int compare_groups(const void *left, const void *right, void *context)
{
	const struct td_member_column *column = context;
	const struct td_group *first = left, *second = right;
	struct td_value a = td_member_value(column, first), b = td_member_value(column, second);
	int order = td_compare(a.type == TD_NULL, b.type == TD_NULL);
	if (!order && a.type != TD_NULL) {
		order = a.type == TD_TEXT ? strcmp(a.text, b.text) : td_compare(a.integer, b.integer);
		order = column->use & TD_MEMBER_ASCENDING ? order : -order;
	}
	return order ? order : td_compare(second->figures.max, first->figures.max);
}

struct td_error *td_latency_request_advice(struct td_db *db, const struct td_latency_request *request,
					   struct td_buf *advice)
{
	struct td_latency_kind kind = *request->query.kind;
	if (request->query.start != TD_START_FIRST && kind.needs[1])
		kind.needs[1] = request->query.start == TD_START_WAKING ? "sched_waking" : "sched_wakeup";
	return td_latency_kind_advice(db, &kind, advice);
}

static struct td_error *refuse_if_unrecorded(struct td_db *db, const struct td_latency_request *request)
{
	td_vec_each(group, &request->groups.all)
		if (group->figures.count && request->query.start == TD_START_FIRST)
			return NULL;
	td_scoped(buf) struct td_buf advice = { 0 };
	TD_TRY(td_latency_request_advice(db, request, &advice));
	return advice.size ? td_error_new(TD_E_NOT_FOUND, "%s", advice.data) : NULL;
}

static struct td_error *collect(struct td_db *db, struct td_latency_request *request)
{
	TD_TRY(td_groups_collect(db, &request->query, request->keys, &request->groups));
	return refuse_if_unrecorded(db, request);
}

struct td_error *td_latency_request_run(struct td_db *db, struct td_latency_request *request)
{
	TD_TRY(td_scope_resolve(db, &request->options.selection, &request->scope));
	TD_TRY(td_error_wrap(collect(db, request), "%s", db->name));
	struct td_groups *groups = &request->groups;
	if (request->options.sort && groups->all.count)
		qsort_r(groups->all.at, groups->all.count, sizeof(*groups->all.at), compare_groups,
			(void *)request->sort);
	return NULL;
}

void td_latency_request_free(struct td_latency_request *request)
{
	td_scope_free(&request->scope);
	td_groups_free(&request->groups);
}

#include "analysis/latency/request.h"

#include "analysis/latency/definitions.h"
#include "analysis/latency/kinds.h"
#include "base/times.h"

enum {
	DEADLINE_PRIORITY = -1,
	LEAST_REALTIME_PRIORITY = 99,
};

static struct td_error *add_field(const char *name, struct td_latency_request *request)
{
	const char **fields = request->query.fields;
	size_t count = 0;
	for (; fields[count]; count++)
		if (!strcmp(fields[count], name))
			return NULL;
	if (td_is_group_column(name))
		return td_error_new(TD_E_INVALID,
				    "%s is a column of the result; for the field, write start.%s", name,
				    name);
	if (count == TD_MAX_FIELDS)
		return td_error_new(TD_E_INVALID, "samples can be grouped by at most %d fields",
				    TD_MAX_FIELDS);
	fields[count] = name;
	request->keys |= TD_BY_FIELDS;
	return NULL;
}

static struct td_error *parse_key(const char *word, struct td_latency_request *request)
{
	static const char *const names[] = { "pid",   "comm",	"tgid", "cpu",	  "name", "priority",
					     "stack", "caller", "node", "socket", "core" }; // by bit
	const struct td_latency_kind *kind = request->query.kind;
	td_scoped(buf) struct td_buf possible = { 0 };
	for (size_t bit = 0; bit < td_countof(names); bit++) {
		if (!(kind->keys & 1U << bit))
			continue;
		if (!strcmp(names[bit], word)) {
			request->keys |= 1U << bit;
			return NULL;
		}
		td_buf_printf(&possible, "%s, ", names[bit]);
	}
	if (kind->keys & TD_BY_FIELDS && *word)
		return add_field(word, request);
	return td_error_new(TD_E_INVALID, "cannot group %s by \"%s\"; use any of %sor none", kind->name, word,
			    td_buf_text(&possible));
}

static struct td_error *parse_keys(const char *list, struct td_latency_request *request)
{
	request->keys =
		(list ? 0 : request->query.kind->default_keys) | (request->query.step ? TD_BY_STEP : 0);
	if (!list || !strcmp(list, "none"))
		return NULL;
	char *rest = request->field_names = TD_NEED(strdup(list));
	do {
		TD_TRY(parse_key(strsep(&rest, ", "), request));
		rest = rest ? rest + strspn(rest, ", ") : NULL;
	} while (rest && *rest);
	return NULL;
}

static struct td_error *parse_sort(struct td_latency_request *request)
{
	const struct td_latency_query *query = &request->query;
	const char *name = request->options.sort;
	if (!name)
		name = query->step ? "ts" : query->sum ? "sum" : "max";
	td_scoped(buf) struct td_buf possible = { 0 };
	td_vec_each(each, &request->columns) {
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
	if ((query->kind->traits & (TD_KIND_WAIT | TD_KIND_FROM_TIMER)) != TD_KIND_WAIT)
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

struct td_error *td_priorities_parse(const char *text, const struct td_latency_kind *kind,
				     td_ranges *priorities)
{
	if (!(kind->keys & TD_BY_PRIORITY))
		return td_error_new(TD_E_INVALID,
				    "samples of %s have no priority; waits, runs and cycles have",
				    kind->name);
	td_scoped(free) char *list = TD_NEED(strdup(text));
	for (char *rest = list, *item; (item = strsep(&rest, ","));) {
		item += strspn(item, " ");
		if (!strcmp(item, "rt"))
			TD_TRY(td_vec_push(priorities,
					   (struct td_range){ DEADLINE_PRIORITY, LEAST_REALTIME_PRIORITY }));
		else if (!strcmp(item, "dl") || !strcmp(item, "-1"))
			TD_TRY(td_vec_push(priorities,
					   (struct td_range){ DEADLINE_PRIORITY, DEADLINE_PRIORITY }));
		else
			TD_TRY(td_ranges_parse(item, "priorities", priorities));
	}
	return NULL;
}

static struct td_error *parse_kind(const struct td_db *db, struct td_latency_request *request)
{
	const struct td_latency_options *options = &request->options;
	if (!options->pair_start && !options->pair_end)
		return td_latency_kind_named(db ? td_latency_kinds_of(db)
						: td_definitions_kinds(options->definitions),
					     options->kind ?: "wakeup", &request->query.kind);
	request->query.kind = &request->pair;
	if (!options->pair_start || !options->pair_end || options->kind)
		return td_error_new(TD_E_INVALID, "a pair needs a start event and an end event, and no kind");
	return td_pair_kind("pair", options->pair_start, options->pair_end, &request->pair);
}

static struct td_error *check_options(const struct td_latency_options *options,
				      const struct td_latency_kind *kind)
{
	if (options->self && !(kind->traits & TD_KIND_SPAN))
		return td_error_new(TD_E_INVALID, "only spans have a self time, and %s is not one",
				    kind->name);
	if (options->sum && !(kind->keys & TD_BY_FIELDS))
		return td_error_new(TD_E_INVALID,
				    "only a pair or a defined kind has fields to sum, and %s has none",
				    kind->name);
	if (options->over < 0 || options->bucket < 0 || options->every < 0 || options->deadline < 0)
		return td_error_new(TD_E_INVALID, "a duration cannot be negative");
	return NULL;
}

struct td_error *td_latency_request_parse(const struct td_db *db, const struct td_latency_options *options,
					  struct td_latency_request *request)
{
	TD_TRY(td_options_copy(&request->options, sizeof(request->options), options));
	options = &request->options;
	struct td_latency_query *query = &request->query;
	*query = (struct td_latency_query){ .scope = &request->scope,
					    .name = options->name,
					    .over = options->over,
					    .only_open = options->open,
					    .self = options->self,
					    .sum = options->sum,
					    .step = options->every,
					    .deadline = options->deadline };
	TD_TRY(parse_kind(db, request));
	TD_TRY(check_options(options, query->kind));
	query->run_times = query->kind->traits & TD_KIND_PERIODIC;
	if (options->priorities) {
		TD_TRY(td_priorities_parse(options->priorities, query->kind, &request->priorities));
		query->priorities = &request->priorities;
	}
	TD_TRY(parse_start(options->start, query));
	TD_TRY(parse_keys(options->by, request));
	request->columns = td_group_columns_of(query, request->keys);
	return parse_sort(request);
}

struct td_error *td_latency_check(const struct td_latency_options *options)
{
	td_scoped(latency_request) struct td_latency_request request = { 0 };
	return td_latency_request_parse(NULL, options, &request);
}

/* Unknown values go last, and equal ones keep the worst first. */
static int compare_groups(const void *left, const void *right, void *context)
{
	const struct td_group_column *column = context;
	const struct td_group *first = left, *second = right;
	struct td_value a = td_group_column_value(column, first), b = td_group_column_value(column, second);
	int order = td_compare(a.type == TD_NULL, b.type == TD_NULL);
	if (!order && a.type != TD_NULL)
		order = column->use & TD_SORTS_UPWARD ? td_value_order(a, b) : td_value_order(b, a);
	order = order ?: td_compare(second->figures.max, first->figures.max);
	return order ?: td_group_key_order(first, second);
}

/* Each group's steps stay together, so that they draw one curve. */
TD_DEFINE_ORDER(by_key_then_step, struct td_group, td_group_key_order(a, b) ?: td_compare(a->ts, b->ts));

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
	const struct td_latency_options *options = &request->options;
	if (request->query.kind->advise) // it cannot even be read without its events
		TD_TRY(refuse_if_unrecorded(db, request));
	TD_TRY(td_groups_collect(db, &request->query, request->keys, &request->groups));
	if ((request->groups.ticks && (options->over || options->bucket || options->deadline)) ||
	    (db->ticks && options->every))
		return td_error_new(TD_E_UNSUPPORTED,
				    "its clock counts ticks, which cannot be compared with a duration; "
				    "import it with --clock-hz");
	return refuse_if_unrecorded(db, request);
}

struct td_error *td_latency_request_run(struct td_db *db, struct td_latency_request *request)
{
	TD_TRY(td_scope_resolve(db, &request->options.selection, &request->scope));
	TD_TRY(td_error_wrap(collect(db, request), "%s", db->name));
	struct td_groups *groups = &request->groups;
	if (request->query.step && !request->options.sort)
		td_vec_sort(&groups->all, by_key_then_step);
	else if ((request->options.sort || request->query.sum) && groups->all.count)
		qsort_r(groups->all.at, groups->all.count, sizeof(*groups->all.at), compare_groups,
			(void *)request->sort);
	return NULL;
}

void td_latency_request_free(struct td_latency_request *request)
{
	td_scope_free(&request->scope);
	td_vec_free(&request->priorities);
	free(request->field_names);
	td_groups_free(&request->groups);
}

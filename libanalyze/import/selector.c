#include "import/selector.h"

#include "base/times.h"
#include "format/event_glob.h"

bool td_selector_wants_type(const struct td_selector *selector, const char *system, const char *name)
{
	td_vec_each(glob, &selector->globs)
		if (td_event_glob_matches(*glob, system, name))
			return true;
	return !selector->globs.count;
}

static struct td_error *add_glob(struct td_selector *selector, const struct td_trace_info *info,
				 const char *text, size_t size)
{
	TD_TRY(td_vec_reserve(&selector->globs, selector->globs.count + 1));
	char *glob = TD_NEED(strndup(text, size));
	selector->globs.at[selector->globs.count++] = glob;
	td_vec_each(type, &info->types)
		if (td_event_glob_matches(glob, type->system, type->name))
			return NULL;
	return td_event_glob_unmatched(glob);
}

static struct td_error *add_globs(struct td_selector *selector, const struct td_trace_info *info,
				  const char *list)
{
	do {
		size_t size = strcspn(list, ",");
		TD_TRY(add_glob(selector, info, list, size));
		list += size;
	} while (*list++);
	return NULL;
}

/* Only reading all of it tells when a trace ends. */
static struct td_error *find_extent(struct td_trace *trace, bool to_the_end,
				    const struct td_observer *observer, int64_t *first_ts, int64_t *last_ts)
{
	const uint64_t progress_every = 1 << 16;
	*first_ts = *last_ts = 0;
	for (uint64_t events = 0; !events || to_the_end;) {
		const struct td_record *record;
		TD_TRY(td_trace_merge_next(trace, &record));
		if (!record)
			break;
		if (!record->type)
			continue;
		*first_ts = events ? *first_ts : record->ts;
		*last_ts = events ? td_max(*last_ts, record->ts) : record->ts;
		if (++events % progress_every == 0)
			TD_TRY(td_progress(observer, 0, 1));
	}
	return td_trace_merge_rewind(trace);
}

static struct td_error *resolve_period(struct td_selector *selector, const struct td_import_options *options,
				       struct td_trace *trace)
{
	struct td_period period;
	TD_TRY(td_period_parse(options->from, options->to, td_trace_info(trace)->buffers.at[0].ticks,
			       &period));
	bool needs_end =
		period.from.anchor == TD_MOMENT_BEFORE_END || period.to.anchor == TD_MOMENT_BEFORE_END;
	int64_t first_ts = 0, last_ts = 0;
	if (period.from.anchor != TD_MOMENT_ABSOLUTE || period.to.anchor != TD_MOMENT_ABSOLUTE)
		TD_TRY(find_extent(trace, needs_end, &options->observer, &first_ts, &last_ts));
	return td_period_resolve(&period, first_ts, last_ts, &selector->from, &selector->to);
}

static void add_words(struct td_buf *words, const char *option, const char *value)
{
	if (value)
		td_buf_printf(words, "%s%s '%s'", words->size ? " " : "", option, value);
}

struct td_error *td_selector_init(struct td_selector *selector, const struct td_import_options *options,
				  struct td_trace *trace)
{
	*selector = (struct td_selector){ 0 };
	for (const char *const *list = options->events; list && *list; list++) {
		TD_TRY(add_globs(selector, td_trace_info(trace), *list));
		add_words(&selector->words, "--event", *list);
	}
	for (const char *const *filter = options->filters; filter && *filter; filter++)
		add_words(&selector->words, "--filter", *filter);
	if (options->filters && *options->filters)
		TD_TRY(td_filter_new(trace, options->filters, &selector->filter));
	add_words(&selector->words, "--from", options->from);
	add_words(&selector->words, "--to", options->to);
	add_words(&selector->words, "--cpu", options->cpus);
	TD_TRY(td_buf_check(&selector->words));
	TD_TRY(td_ranges_parse(options->cpus, "CPUs", &selector->cpus));
	return resolve_period(selector, options, trace);
}

void td_selector_free(struct td_selector *selector)
{
	td_vec_each(glob, &selector->globs)
		free(*glob);
	td_vec_free(&selector->globs);
	td_vec_free(&selector->cpus);
	td_filter_free(selector->filter);
	td_buf_free(&selector->words);
}

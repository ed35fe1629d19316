#include "analysis/diff/profile.h"

#include "analysis/causes/thread_roles.h"
#include "base/times.h"
#include "model/threads.h"

#include <math.h>

/* A series while its samples are being read. */
struct growing {
	size_t index; // in the profile
	td_binned_durations samples;
	int64_t max, max_ts;
	bool realtime;
};

/* Within one visit, equal texts have one address. So this finds a series without reading them. */
struct shortcut {
	const char *comm, *name;
	size_t growing;
};

struct reading {
	struct td_profile *profile;
	const struct td_latency_kind *kind;
	bool by_comm;
	double bins_per_tick;
	size_t first_series;
	TD_VEC(struct growing) growing;
	struct td_map shortcuts; // by the hash of the two addresses; those that collide take the next numbers
	struct td_arena arena;
};

static void td_drop_reading_of_kind(struct reading *reading)
{
	td_vec_each(growing, &reading->growing)
		td_vec_free(&growing->samples);
	td_vec_free(&reading->growing);
	td_map_free(&reading->shortcuts);
	td_arena_free(&reading->arena);
}

const char *td_diff_comm(const char *comm)
{
	return comm && td_starts_with(comm, "kworker/") ? "kworker/*" : comm;
}

static bool is_matched_by_name(const struct td_latency_kind *kind)
{
	return kind->traits & TD_KIND_SPAN || kind->default_keys & TD_BY_NAME;
}

const char *td_diff_name(const struct td_profile *profile, const struct td_latency_kind *kind,
			 const struct td_sample *sample)
{
	if (!(kind->traits & TD_KIND_BY_CHOICE))
		return is_matched_by_name(kind) ? sample->name : NULL;
	int64_t end = td_time_add(sample->ts, sample->dur);
	const typeof(profile->timer_wakeups) *all = &profile->timer_wakeups;
	size_t i = td_vec_bisect(
		each, all, each->utid < sample->utid || (each->utid == sample->utid && each->end < end));
	return i < all->count && all->at[i].utid == sample->utid && all->at[i].ts <= end ? "timer" : NULL;
}

static struct td_error *add_timer_wakeup(void *context, const struct td_sample *sample)
{
	struct td_profile *profile = context;
	return td_vec_push(
		&profile->timer_wakeups,
		(struct td_timer_wakeup){ sample->utid, sample->ts, td_time_add(sample->ts, sample->dur) });
}

TD_DEFINE_ORDER(by_thread, struct td_timer_wakeup,
		td_compare(a->utid, b->utid) ?: td_compare(a->end, b->end));

struct td_error *td_profile_read_timers(struct td_profile *profile, const struct td_latency_kind *kind)
{
	const struct td_latency_query query = { kind, &profile->scope,
						.unwanted = TD_BY_CPU | TD_BY_NAME | TD_BY_PRIORITY };
	TD_TRY(td_samples_visit(profile->db, &query, add_timer_wakeup, profile));
	td_vec_sort(&profile->timer_wakeups, by_thread);
	return NULL;
}

bool td_diff_counts(const struct td_latency_kind *kind, const struct td_sample *sample)
{
	return sample->quality != TD_CUT && td_sample_is_interval(sample) &&
	       (!sample->open || kind->traits & TD_KIND_WAIT);
}

static struct td_error *read_background(struct td_profile *profile)
{
	td_scoped(model) struct td_model *model = NULL;
	td_scoped(vec) td_name_list names = { 0 };
	TD_TRY(td_model_open(profile->db->sqlite, &model));
	TD_TRY(td_model_names(model, &names));
	td_vec_each(name, &names) {
		const char *comm = td_diff_comm(name->comm);
		TD_TRY(td_keep_text(&profile->comms, &comm));
	}
	return td_model_promptness(model, profile->from, profile->to, profile->promptness);
}

struct td_error *td_profile_open(struct td_db *db, const struct td_selection *selection,
				 struct td_profile *profile)
{
	profile->db = db;
	TD_TRY(td_scope_resolve(db, selection, &profile->scope));
	if (db->first_ts != TD_UNKNOWN) {
		profile->from = td_max(td_max(db->first_ts, db->complete_from_ts), profile->scope.from);
		profile->to = td_min(db->last_ts, profile->scope.to);
		// Until every CPU of a wrapped buffer has data, rates would come out too low.
		if (db->complete_from_ts > db->first_ts)
			profile->scope.from = profile->from;
	}
	profile->length = fmax((double)td_time_sub(profile->to, profile->from), 1);
	return read_background(profile);
}

int64_t td_profile_bin_end(const struct td_profile *profile, size_t bin)
{
	if (bin + 1 >= TD_BINS)
		return td_time_add(profile->to, 1);
	return td_time_add(profile->from, (int64_t)ceil(profile->length / TD_BINS * (double)(bin + 1)));
}

static size_t bin_at(const struct td_profile *profile, double bins_per_tick, int64_t ts)
{
	double bin = (double)td_time_sub(ts, profile->from) * bins_per_tick;
	return bin <= 0 ? 0 : bin >= TD_BINS ? TD_BINS - 1 : (size_t)(int)bin;
}

static void put_key(struct td_buf *key, const struct td_sample_series *series)
{
	td_buf_printf(key, "%s%c%s%c%s", series->kind->name, 0, series->comm ?: "", 0, series->name ?: "");
}

struct td_error *td_profile_series(const struct td_profile *profile, const struct td_sample_series *like,
				   const struct td_sample_series **series)
{
	td_scoped(buf) struct td_buf key = { 0 };
	put_key(&key, like);
	const struct td_string *known = td_strings_find(&profile->series.keys, td_buf_text(&key), key.size);
	*series = known ? &profile->series.all.at[known->id] : NULL;
	return td_buf_check(&key);
}

static struct td_error *find_by_text(struct reading *reading, const char *comm, const char *name,
				     size_t *growing)
{
	struct td_profile *profile = reading->profile;
	struct td_sample_series series = { reading->kind, td_diff_comm(comm), name };
	td_scoped(buf) struct td_buf text = { 0 };
	put_key(&text, &series);
	const struct td_string *key =
		TD_NEED(text.failed ? NULL : td_strings_add(&profile->series.keys, text.data, text.size));
	*growing = key->id - reading->first_series;
	if (key->id < profile->series.all.count)
		return NULL;
	TD_TRY(td_keep_text(&profile->texts, &series.comm));
	TD_TRY(td_keep_text(&profile->texts, &series.name));
	TD_TRY(td_vec_push(&profile->series.all, series));
	return td_vec_push(&reading->growing, (struct growing){ key->id, .max = -1 });
}

static inline struct td_error *find_growing(struct reading *reading, const char *comm, const char *name,
					    size_t *growing)
{
	uint64_t hash = (uintptr_t)comm * 0x9e3779b97f4a7c15U + (uintptr_t)name;
	struct shortcut *shortcut;
	for (; (shortcut = td_map_get(&reading->shortcuts, hash)); hash++) {
		*growing = shortcut->growing;
		if (shortcut->comm == comm && shortcut->name == name)
			return NULL;
	}
	TD_TRY(find_by_text(reading, comm, name, growing));
	shortcut = TD_NEED(td_arena_alloc(&reading->arena, sizeof(*shortcut)));
	*shortcut = (struct shortcut){ comm, name, *growing };
	return td_map_put(&reading->shortcuts, hash, shortcut);
}

static struct td_error *add_sample(void *context, const struct td_sample *sample)
{
	struct reading *reading = context;
	if (!td_diff_counts(reading->kind, sample)) {
		reading->profile->cut +=
			sample->quality == TD_CUT && !sample->open && sample->match == TD_MATCHED;
		return NULL;
	}
	size_t index = 0;
	TD_TRY(find_growing(reading, reading->by_comm ? sample->comm : NULL,
			    td_diff_name(reading->profile, reading->kind, sample), &index));
	struct growing *growing = &reading->growing.at[index];
	if (!growing->realtime && sample->priority != TD_UNKNOWN)
		growing->realtime = td_is_urgent(sample->priority, sample->comm) &&
				    !td_is_bound_kernel_thread(sample->comm);
	if (sample->dur > growing->max) {
		growing->max = sample->dur;
		growing->max_ts = sample->ts;
	}
	size_t bin = bin_at(reading->profile, reading->bins_per_tick, sample->ts);
	return td_vec_push(&growing->samples, td_bin_duration(sample->dur, bin));
}

struct td_error *td_profile_read_kind(struct td_profile *profile, const struct td_latency_kind *kind)
{
	td_scoped(reading_of_kind) struct reading reading = {
		profile,
		kind,
		.by_comm = kind->default_keys & TD_BY_PID || kind->traits & TD_KIND_DEFINED ||
			   !strcmp(kind->name, "marker"),
		.bins_per_tick = TD_BINS / profile->length,
		.first_series = profile->series.all.count,
	};
	const struct td_latency_query query = { kind, &profile->scope,
						.unwanted = TD_BY_CPU | TD_BY_STACK |
							    (is_matched_by_name(kind) ? 0 : TD_BY_NAME) };
	TD_TRY(td_samples_visit(profile->db, &query, add_sample, &reading));
	td_vec_each(growing, &reading.growing) {
		struct td_sample_series *series = &profile->series.all.at[growing->index];
		series->realtime = growing->realtime;
		series->spread = (struct td_spread){ .max = growing->max, .max_ts = growing->max_ts };
		TD_TRY(td_spread_measure(&growing->samples, profile->length, &series->spread));
		td_vec_free(&growing->samples);
		if (kind->traits & TD_KIND_WAIT)
			profile->worst_wait = td_max(profile->worst_wait, growing->max);
	}
	return NULL;
}

static struct td_error *add_slice(void *context, const struct td_sample *sample)
{
	struct td_profile *profile = context;
	if (sample->quality == TD_CUT)
		return NULL;
	const char *comm = td_diff_comm(sample->comm) ?: "<...>";
	const struct td_string *key = TD_NEED(td_strings_add(&profile->loads.keys, comm, strlen(comm)));
	if (key->id == profile->loads.all.count)
		TD_TRY(td_vec_push(&profile->loads.all, (struct td_comm_load){ key->text }));
	struct td_comm_load *load = &profile->loads.all.at[key->id];
	load->slices++;
	int64_t from = td_max(sample->ts, profile->from);
	int64_t end = td_min(td_time_add(sample->ts, sample->dur), profile->to);
	for (size_t bin = bin_at(profile, TD_BINS / profile->length, from); bin < TD_BINS && from < end;
	     bin++) {
		int64_t to = td_max(td_min(end, td_profile_bin_end(profile, bin)), from);
		load->bins[bin] += (double)td_time_sub(to, from);
		from = to;
	}
	return NULL;
}

struct td_error *td_profile_read_loads(struct td_profile *profile, const struct td_latency_kind *runs)
{
	const struct td_latency_query query = { runs, &profile->scope,
						.unwanted = TD_BY_CPU | TD_BY_NAME | TD_BY_PRIORITY };
	return td_samples_visit(profile->db, &query, add_slice, profile);
}

void td_profile_free(struct td_profile *profile)
{
	td_scope_free(&profile->scope);
	td_vec_free(&profile->timer_wakeups);
	td_vec_free(&profile->series.all);
	td_strings_free(&profile->series.keys);
	td_vec_free(&profile->loads.all);
	td_strings_free(&profile->loads.keys);
	td_vec_free(&profile->events);
	td_strings_free(&profile->comms);
	td_strings_free(&profile->texts);
}

#include "record/encoding.h"

#include "counter/bundle/spelling.h"
#include "record/pfm.h"

enum {
	PMU_TYPE_SHIFT = 32, // where a generic event's config names the kind of core
};

/* Append @encoding for each unit called @pmu_name that knows @terms. */
static struct td_error *encode_for_units(const char *folder, const char *pmu_name, const char *terms,
					 struct td_encoding encoding, td_encodings *encodings)
{
	td_scoped(vec) td_pmus pmus = { 0 };
	TD_TRY(td_pmus_find(folder, pmu_name, &pmus));
	td_vec_each(pmu, &pmus) {
		bool alone = pmus.count == 1 && (pmu->core ? strcmp(pmu_name, "cpu") == 0 : !*pmu->cpus);
		encoding.pmu = alone ? (struct td_pmu){ 0 } : *pmu;
		if (td_pmu_encode(folder, pmu, terms, &encoding.attr, &encoding.reading))
			TD_TRY(td_vec_push(encodings, encoding));
	}
	return NULL;
}

/* A processor with several kinds of core has a unit for each, and counts a generic event on only one. */
static struct td_error *add_for_each_core(const char *folder, struct td_encoding encoding,
					  td_encodings *encodings)
{
	uint32_t type = encoding.attr.type;
	bool generic = type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
	td_scoped(vec) td_pmus cores = { 0 };
	TD_TRY(td_pmus_find(folder, "cpu", &cores));
	if (cores.count < 2)
		return td_vec_push(encodings, encoding);
	td_vec_each(core, &cores) {
		struct td_encoding on_core = encoding;
		on_core.pmu = *core;
		on_core.attr.config |= generic ? (uint64_t)core->type << PMU_TYPE_SHIFT : 0;
		if (generic)
			TD_TRY(td_vec_push(encodings, on_core));
		else if (core->type == type)
			return td_vec_push(encodings, on_core);
	}
	return generic ? NULL : td_vec_push(encodings, encoding);
}

static bool encode_tracepoint(const char *name, struct perf_event_attr *attr)
{
	static const char *const mounts[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
	const char *colon = strchr(name, ':');
	char id[16];
	for (size_t i = 0; colon && i < td_countof(mounts); i++) {
		if (td_read_line(id, sizeof(id), "%s/events/%.*s/%s/id", mounts[i], (int)(colon - name), name,
				 colon + 1)) {
			attr->type = PERF_TYPE_TRACEPOINT;
			attr->config = strtoull(id, NULL, 10);
			return true;
		}
	}
	return false;
}

/* libpfm4 names a unit as "skx_unc_imc0::EVENT", and then the event must be opened on that unit's CPUs. */
static struct td_error *add_named(const char *folder, struct td_encoding encoding, td_encodings *encodings)
{
	td_scoped(vec) td_pmus pmus = { 0 };
	TD_TRY(td_pmus_find(folder, NULL, &pmus));
	td_vec_each(pmu, &pmus)
		if (pmu->type == encoding.attr.type && !pmu->core && *pmu->cpus)
			encoding.pmu = *pmu;
	return *encoding.pmu.name ? td_vec_push(encodings, encoding)
				  : add_for_each_core(folder, encoding, encodings);
}

static struct td_error *encode_spelling(const char *folder, const struct td_counter_event *event,
					struct td_encoding encoding, td_encodings *encodings)
{
	struct td_spelling parts = td_spelling_split(encoding.spelling);
	struct perf_event_attr *attr = &encoding.attr;
	if (strpbrk(parts.mode, "ukh")) { // as in perf, naming any level leaves out the others
		attr->exclude_user = !strchr(parts.mode, 'u');
		attr->exclude_kernel |= !strchr(parts.mode, 'k');
		attr->exclude_hv |= !strchr(parts.mode, 'h');
	}
	attr->exclude_host = strchr(parts.mode, 'G') && !strchr(parts.mode, 'H');
	attr->exclude_guest = strchr(parts.mode, 'H') && !strchr(parts.mode, 'G');
	attr->exclude_idle = strchr(parts.mode, 'I') != NULL;
	if (*parts.pmu || event->pmu)
		return encode_for_units(folder, *parts.pmu ? parts.pmu : event->pmu, parts.event, encoding,
					encodings);
	if (encode_tracepoint(parts.event, attr))
		return td_vec_push(encodings, encoding);
	if (!td_pfm_encode(parts.event, attr))
		return encode_for_units(folder, "cpu", parts.event, encoding, encodings);
	return add_named(folder, encoding, encodings);
}

struct td_error *td_encode_event(const char *pmu_folder, const struct td_bundle *bundle, size_t event,
				 td_encodings *encodings)
{
	const struct td_counter_event *definition = &bundle->events[event];
	struct td_encoding encoding = {
		.event = event,
		.spelling = definition->spellings[0],
		.attr = { .size = sizeof(encoding.attr),
			  .exclude_kernel = definition->exclude_kernel,
			  .exclude_hv = definition->exclude_kernel },
	};
	if (definition->type != TD_UNKNOWN) {
		encoding.attr.type = (uint32_t)definition->type;
		encoding.attr.config = definition->config;
		return add_named(pmu_folder, encoding, encodings);
	}
	size_t before = encodings->count;
	for (const char *const *spelling = definition->spellings; *spelling && encodings->count == before;
	     spelling++) {
		encoding.spelling = *spelling;
		TD_TRY(encode_spelling(pmu_folder, definition, encoding, encodings));
	}
	// A definition that gives a unit has said what one count is.
	for (size_t i = before; definition->metric.unit && i < encodings->count; i++)
		encodings->at[i].reading.scale = 0;
	return NULL;
}

#include "record/pmu.h"

#include "counter/counts.h"
#include "counter/lines.h"
#include "counter/number.h"

#include <ctype.h>
#include <dirent.h>
#include <limits.h>

bool td_read_line(char *line, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list args;
	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	td_scoped(file) FILE *file = fopen(path, "re");
	bool whole = file && fgets(line, (int)size, file) && strlen(line) + 1 < size;
	line[whole ? strcspn(line, "\n") : 0] = '\0';
	return whole;
}

/* Only a core's unit has the file "cpus", and only where it is not simply called cpu. */
static bool describe(const char *folder, const char *name, struct td_pmu *pmu)
{
	char type[16];
	if (strlen(name) >= sizeof(pmu->name) ||
	    !td_read_line(type, sizeof(type), "%s/%s/type", folder, name))
		return false;
	*pmu = (struct td_pmu){ .type = (uint32_t)strtoul(type, NULL, 10) };
	memcpy(pmu->name, name, strlen(name));
	pmu->core = td_read_line(pmu->cpus, sizeof(pmu->cpus), "%s/%s/cpus", folder, name) ||
		    strcmp(name, "cpu") == 0;
	if (!pmu->core)
		td_read_line(pmu->cpus, sizeof(pmu->cpus), "%s/%s/cpumask", folder, name);
	return true;
}

/* Like units are told apart by a number, or by their address in hex. */
static bool is_instance_suffix(const char *suffix)
{
	const size_t shortest_address = 3;
	if (*suffix++ != '_')
		return !suffix[-1];
	return td_is_digits(suffix) ||
	       (strlen(suffix) >= shortest_address && !suffix[strspn(suffix, "0123456789abcdef")]);
}

static bool is_called(const struct td_pmu *pmu, const char *name)
{
	if (strcmp(name, "cpu") == 0)
		return pmu->core;
	const char *rest = td_after(pmu->name, name) ?: td_after(td_after(pmu->name, "uncore_") ?: "", name);
	return rest && is_instance_suffix(rest);
}

struct td_error *td_pmus_find(const char *folder, const char *name, td_pmus *pmus)
{
	td_scoped(free) struct dirent **entries = NULL;
	int count = scandir(folder, &entries, NULL, versionsort);
	struct td_error *error = NULL;
	for (int i = 0; i < count; i++) {
		struct td_pmu pmu;
		if (!error && describe(folder, entries[i]->d_name, &pmu) && (!name || is_called(&pmu, name)))
			error = td_vec_push(pmus, pmu);
		free(entries[i]);
	}
	return error;
}

static __u64 *config_word(const char *name, struct perf_event_attr *attr)
{
	return strcmp(name, "config") == 0    ? &attr->config
	       : strcmp(name, "config1") == 0 ? &attr->config1
	       : strcmp(name, "config2") == 0 ? &attr->config2
					      : NULL;
}

/* Spread @value over the bits that a format such as "config:0-7,32-35" names. False if it does not fit. */
static bool place_bits(char *format, uint64_t value, struct perf_event_attr *attr)
{
	__u64 *word = config_word(strsep(&format, ":"), attr);
	td_scoped(vec) td_ranges bits = { 0 };
	td_scoped(error) struct td_error *error = td_ranges_parse(format, "bits", &bits);
	if (!word || error)
		return false;
	td_vec_each(range, &bits)
		for (int64_t bit = range->first; bit <= td_min(range->last, 63); bit++, value >>= 1)
			*word = (*word & ~(1ULL << bit)) | (value & 1) << bit;
	return !value;
}

/* jansson reads the scale, as strtod() would follow the caller's locale. */
static void read_companions(const char *folder, const struct td_pmu *pmu, const char *event,
			    struct td_pmu_reading *reading)
{
	char text[128];
	td_read_line(text, sizeof(text), "%s/%s/events/%s.scale", folder, pmu->name, event);
	td_scoped(json) json_t *scale = json_loads(text, JSON_DECODE_ANY, NULL);
	reading->scale = json_number_value(scale);
	td_read_line(reading->unit, sizeof(reading->unit), "%s/%s/events/%s.unit", folder, pmu->name, event);
	reading->snapshot =
		td_read_line(text, sizeof(text), "%s/%s/events/%s.snapshot", folder, pmu->name, event);
}

/* "r1a8" or "r0x1a8" */
static bool read_raw(const char *term, __u64 *config)
{
	char *end;
	if (*term != 'r' || !isxdigit((unsigned char)term[1]))
		return false;
	*config = strtoull(term + 1, &end, 16);
	return !*end;
}

/* @reading is NULL within the terms of a named event, which cannot name another. */
static bool encode_terms(const char *folder, const struct td_pmu *pmu, const char *terms,
			 struct perf_event_attr *attr, struct td_pmu_reading *reading)
{
	char copy[256], text[256];
	snprintf(copy, sizeof(copy), "%s", terms);
	for (char *rest = copy, *value_text; (value_text = strsep(&rest, ","));) {
		const char *name = strsep(&value_text, "=");
		if (strcmp(name, "name") == 0)
			continue;
		char *end = NULL;
		uint64_t value = value_text ? strtoull(value_text, &end, 0) : 1;
		if (strchr(name, '/') || (end && (*end || end == value_text)))
			return false;
		if (config_word(name, attr)) {
			*config_word(name, attr) = value;
		} else if (td_read_line(text, sizeof(text), "%s/%s/format/%s", folder, pmu->name, name)) {
			if (!place_bits(text, value, attr))
				return false;
		} else if (value && reading &&
			   td_read_line(text, sizeof(text), "%s/%s/events/%s", folder, pmu->name, name)) {
			if (!encode_terms(folder, pmu, text, attr, NULL))
				return false;
			read_companions(folder, pmu, name, reading);
		} else if (value_text ? value : !read_raw(name, &attr->config)) {
			return false; // a zero needs no place, so umask=0 is fine on a unit that has none
		}
	}
	return true;
}

bool td_pmu_encode(const char *folder, const struct td_pmu *pmu, const char *terms,
		   struct perf_event_attr *attr, struct td_pmu_reading *reading)
{
	attr->type = pmu->type;
	attr->config = attr->config1 = attr->config2 = 0;
	*reading = (struct td_pmu_reading){ 0 };
	return *terms && encode_terms(folder, pmu, terms, attr, reading);
}

/* What a file has in sections after its data, and a pipe in records before it. */
#include "read/dat/dat.h"
#include "read/perf/perf.h"
#include "symbol/elf/build_id.h"

static const struct td_anomaly unknown_feature = {
	"perf_unknown_features",
	"Sections of perf.data of a kind that is newer than this release; they were skipped",
};

static struct td_error *read_text(struct td_perf *perf, struct td_cursor *section, const char **text)
{
	struct td_bytes bytes = td_cursor_sized(section, 4);
	TD_TRY(td_cursor_check(section));
	*text = td_arena_copy(&perf->trace->arena, bytes.data, strnlen((const char *)bytes.data, bytes.size));
	return *text ? NULL : td_error_nomem();
}

/** It is the start of a trace.dat file of version 6, under an earlier number. */
static struct td_error *read_tracing_data(struct td_perf *perf, struct td_cursor *section)
{
	struct td_trace_info *info = &perf->trace->info;
	struct td_bytes magic = td_cursor_take(section, strlen(TD_DAT_MAGIC));
	TD_TRY(td_cursor_check(section));
	if (memcmp(magic.data, TD_DAT_MAGIC, magic.size) != 0)
		return td_error_new(TD_E_CORRUPT, "the event formats are damaged");
	if (info->long_size) // a pipe that was passed on may have them twice
		return NULL;
	enum td_dat_id last = strcmp(td_cursor_string(section), "0.5") ? TD_DAT_CMDLINES : TD_DAT_PRINTK;
	td_cursor_skip(section, 1);
	info->long_size = td_cursor_number(section, 1) == 4 ? 4 : 8;
	info->page_size = td_cursor_number(section, 4) ?: info->page_size;
	struct td_dat dat = { .trace = perf->trace };
	for (enum td_dat_id id = TD_DAT_HEADERS; id <= last; id++)
		TD_TRY(td_dat_read_block(&dat, id, section));
	perf->kallsyms_at = section->fd < 0 ? 0 : dat.blocks[TD_DAT_KALLSYMS];
	return NULL;
}

struct td_error *td_perf_read_build_id(struct td_perf *perf, unsigned misc, struct td_cursor *body)
{
	uint8_t id[TD_BUILD_ID_SIZE + 4] = { 0 };
	td_cursor_skip(body, 4);
	struct td_bytes bytes = td_cursor_take(body, sizeof(id));
	memcpy(id, bytes.data, bytes.size);
	struct td_bytes name = td_cursor_take(body, td_cursor_left(body));
	TD_TRY(td_cursor_check(body));
	size_t size = TD_BUILD_ID_SIZE;
	if (misc & TD_PERF_MISC_BUILD_ID_SIZE)
		size = td_min(size, id[TD_BUILD_ID_SIZE]);
	else // a shorter one is padded
		while (size && !td_load(id + size - 4, 4, false))
			size -= 4;
	const struct td_string *path =
		td_strings_add(&perf->texts, name.data, strnlen((const char *)name.data, name.size));
	const char *hex = td_build_id_text(id, size).text;
	char *kept = td_arena_copy(&perf->trace->arena, hex, strlen(hex));
	if (!path || !kept)
		return td_error_nomem();
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool is_kernel = !strncmp(path->text, "[kernel.kallsyms]", 17) || strstr(path->text, "vmlinux");
	if (size && mode == PERF_RECORD_MISC_KERNEL && is_kernel)
		perf->log.kernel.build_id = kept;
	return size && mode < PERF_RECORD_MISC_GUEST_KERNEL ? td_map_put(&perf->build_ids, path->id, kept)
							    : NULL;
}

static struct td_error *read_build_ids(struct td_perf *perf, struct td_cursor *section)
{
	while (td_cursor_left(section)) {
		td_cursor_skip(section, 4);
		unsigned misc = td_cursor_number(section, 2);
		struct td_bytes bytes =
			td_cursor_take(section, td_cursor_number(section, 2) - TD_PERF_HEADER_SIZE);
		TD_TRY(td_cursor_check(section));
		td_scoped(cursor) struct td_cursor body =
			td_cursor_in_memory(bytes, perf->big_endian, section->what);
		TD_TRY(td_perf_read_build_id(perf, misc, &body));
	}
	return NULL;
}

static struct td_error *read_host(struct td_perf *perf, struct td_cursor *section)
{
	return read_text(perf, section, &perf->trace->info.host);
}

static struct td_error *read_release(struct td_perf *perf, struct td_cursor *section)
{
	return read_text(perf, section, &perf->trace->info.kernel);
}

static struct td_error *read_architecture(struct td_perf *perf, struct td_cursor *section)
{
	return read_text(perf, section, &perf->trace->info.architecture);
}

static struct td_error *read_version(struct td_perf *perf, struct td_cursor *section)
{
	const char *version;
	TD_TRY(read_text(perf, section, &version));
	perf->trace->info.recorder =
		td_arena_printf(&perf->trace->arena, "perf%s%s", *version ? " " : "", version);
	return perf->trace->info.recorder ? NULL : td_error_nomem();
}

/** How many CPUs there are, and how many were online. Versions differ in which comes first. */
static struct td_error *read_cpu_counts(struct td_perf *perf, struct td_cursor *section)
{
	uint64_t one = td_cursor_number(section, 4), other = td_cursor_number(section, 4);
	TD_TRY(td_cursor_check(section));
	perf->online_cpus = td_min(one, other);
	return td_perf_count_cpus(perf, td_max(one, other));
}

static bool is_option(const char *word, char letter, const char *name)
{
	size_t length = strlen(name);
	return word[0] == '-' &&
	       (word[1] == letter || (!strncmp(word + 1, name, length) && strchr("=", word[1 + length])));
}

/** Only the command line tells of a choice of cgroups. Past "--", its words are the workload's. */
static struct td_error *read_command(struct td_perf *perf, struct td_cursor *section)
{
	bool after_option = true;
	for (uint64_t left = td_cursor_number(section, 4), seen = 0; left; left--, seen++) {
		const char *word;
		TD_TRY(read_text(perf, section, &word));
		if (!strcmp(word, "--") || (*word != '-' && !after_option))
			break;
		after_option = *word == '-' || !seen || !strcmp(word, "sched") || !strcmp(word, "record");
		perf->names_tasks |= is_option(word, 'G', "-cgroup") || is_option(word, 'u', "-uid");
		perf->may_name_tasks |= is_option(word, 'p', "-pid") || is_option(word, 't', "-tid");
		perf->names_cpus |= is_option(word, 'C', "-cpu");
	}
	return td_cursor_check(section);
}

/** The events come in the same order as in the header. */
static struct td_error *read_event_names(struct td_perf *perf, struct td_cursor *section)
{
	uint64_t count = td_cursor_number(section, 4), attr_size = td_cursor_number(section, 4);
	for (size_t i = 0; i < td_min(count, perf->events.count); i++) {
		td_cursor_skip(section, attr_size);
		uint64_t ids = td_cursor_number(section, 4);
		TD_TRY(read_text(perf, section, &perf->events.at[i]->name));
		td_cursor_skip(section, 8 * ids);
	}
	return td_cursor_check(section);
}

static struct td_error *read_folder_version(struct td_perf *perf, struct td_cursor *section)
{
	perf->is_of_folder = td_cursor_number(section, 8);
	return td_cursor_check(section);
}

static const struct {
	const char *what;
	struct td_error *(*read)(struct td_perf *perf, struct td_cursor *section);
} features[TD_FEATURES_KNOWN] = {
	[TD_FEATURE_TRACING_DATA] = { "the event formats", read_tracing_data },
	[TD_FEATURE_BUILD_ID] = { "the build ids", read_build_ids },
	[TD_FEATURE_HOSTNAME] = { "the host's name", read_host },
	[TD_FEATURE_OSRELEASE] = { "the kernel's release", read_release },
	[TD_FEATURE_VERSION] = { "perf's version", read_version },
	[TD_FEATURE_ARCH] = { "the architecture", read_architecture },
	[TD_FEATURE_NRCPUS] = { "the count of CPUs", read_cpu_counts },
	[TD_FEATURE_CMDLINE] = { "the command line", read_command },
	[TD_FEATURE_EVENT_DESC] = { "the names of the events", read_event_names },
	[TD_FEATURE_DIR_FORMAT] = { "the folder's version", read_folder_version },
};

struct td_error *td_perf_read_feature(struct td_perf *perf, uint64_t id, struct td_cursor *section)
{
	if (!td_cursor_left(section)) // as is the mark that ends a pipe's features
		return NULL;
	if (id >= TD_FEATURES_KNOWN)
		td_stats_add(perf->trace->options.stats, &unknown_feature, 1);
	if (id >= TD_FEATURES_KNOWN || !features[id].read)
		return NULL;
	section->what = features[id].what;
	return td_damage_absorb(&perf->trace->damage, features[id].read(perf, section));
}

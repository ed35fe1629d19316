#include "record/bpf_object.h"

#include "base/file.h"

#include <errno.h>
#include <sys/ioctl.h>

enum {
	MAX_OBJECT_BYTES = 64 << 20,
	MAX_LOG_BYTES = 1500,
};

/* libbpf would print its warnings, and they hold the cause of a failure. */
static _Thread_local struct td_buf *libbpf_log;

TD_PRINTF(2, 0) static int keep_warning(enum libbpf_print_level level, const char *format, va_list args)
{
	if (libbpf_log && level == LIBBPF_WARN)
		td_buf_vprintf(libbpf_log, format, args);
	return 0;
}

static struct td_error *load_failure(int cause, struct td_buf *log)
{
	if (cause == EPERM)
		return td_error_new(TD_E_IO,
				    "the kernel refuses to load it: that needs CAP_BPF and CAP_PERFMON, "
				    "or CAP_SYS_ADMIN; run as root");
	td_buf_truncate(log, log->size ? log->size - 1 : 0);
	const char *end = td_buf_text(log) + (log->size > MAX_LOG_BYTES ? log->size - MAX_LOG_BYTES : 0);
	return td_error_new(TD_E_UNSUPPORTED,
			    "cannot load it; build it with clang -O2 -g -target bpf -c:\n%s",
			    *end ? end : strerror(cause));
}

/* *@object is set as soon as it is open. */
static struct td_error *load(const char *path, struct bpf_object **object)
{
	td_scoped(buf) struct td_buf bytes = { 0 }, log = { 0 };
	if (strcmp(path, TD_BUILT_IN_OBJECT) == 0)
		td_buf_add(&bytes, td_built_in_object, td_built_in_object_size);
	else
		TD_TRY(td_file_read(path, MAX_OBJECT_BYTES, &bytes));
	TD_TRY(td_buf_check(&bytes));
	libbpf_log = &log;
	libbpf_print_fn_t callers = libbpf_set_print(keep_warning);
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = basename(path));
	*object = bpf_object__open_mem(bytes.data, bytes.size, &options);
	int cause = *object ? -bpf_object__load(*object) : errno;
	libbpf_set_print(callers);
	libbpf_log = NULL;
	return cause ? td_error_wrap(load_failure(cause, &log), "%s", path) : NULL;
}

static struct td_error *choose(const char *kind, const char *key, const char *wanted, size_t matches,
			       const struct td_buf *names)
{
	if (matches == 1)
		return NULL;
	if (wanted)
		return td_error_new(TD_E_NOT_FOUND, "it has no %s '%s'; it has:%s", kind, wanted,
				    td_buf_text(names));
	return td_error_new(TD_E_NOT_FOUND, "say with '%s' which %s an event uses; it has:%s", key, kind,
			    td_buf_text(names));
}

static struct td_error *find_program(struct td_bpf_hook *hook, const char *target)
{
	td_scoped(buf) struct td_buf names = { 0 };
	size_t matches = 0;
	for (struct bpf_program *program = NULL;
	     (program = bpf_object__next_program(hook->object, program));) {
		if (bpf_program__type(program) != BPF_PROG_TYPE_PERF_EVENT)
			continue;
		td_buf_printf(&names, " %s", bpf_program__name(program));
		if (!target || strcmp(target, bpf_program__name(program)) == 0) {
			hook->program = program;
			matches++;
		}
	}
	return choose("perf_event program", "target", target, matches, &names);
}

static struct td_error *find_map(struct td_bpf_hook *hook, const char *table)
{
	td_scoped(buf) struct td_buf names = { 0 };
	size_t matches = 0;
	for (const struct bpf_map *map = NULL; (map = bpf_object__next_map(hook->object, map));) {
		if (bpf_map__is_internal(map))
			continue;
		td_buf_printf(&names, " %s", bpf_map__name(map));
		if (!table || strcmp(table, bpf_map__name(map)) == 0) {
			hook->map = map;
			matches++;
		}
	}
	TD_TRY(choose("map", "table", table, matches, &names));
	if (!bpf_map__btf_key_type_id(hook->map) || !bpf_map__btf_value_type_id(hook->map))
		return td_error_new(TD_E_UNSUPPORTED,
				    "the map %s has no BTF; declare its key and value with __type()",
				    bpf_map__name(hook->map));
	return NULL;
}

/* Programs of one object may share state. Only events that would add into one map get a copy each. */
static bool can_share(const struct td_bundle *bundle, size_t event)
{
	for (size_t earlier = 0; earlier < event; earlier++) {
		const char *table = bundle->events[event].table, *other = bundle->events[earlier].table;
		if (!table || !other || strcmp(table, other) == 0)
			return false;
	}
	return event > 0;
}

struct td_error *td_bpf_attach(const struct td_counters *counters, td_bpf_hooks *hooks)
{
	const struct td_bundle *bundle = counters->bundle;
	TD_TRY(td_vec_extend(hooks, bundle->event_count));
	for (size_t event = 0; event < bundle->event_count; event++) {
		struct td_bpf_hook *hook = &hooks->at[event];
		if (can_share(bundle, event))
			hook->object = hooks->at[0].object;
		else
			TD_TRY(load(bundle->object, &hook->object));
		TD_TRY(td_error_wrap(find_program(hook, bundle->events[event].target)
					     ?: find_map(hook, bundle->events[event].table),
				     "%s", bundle->object));
	}
	td_vec_each(counter, &counters->all) {
		const struct td_encoding *encoding = &counters->encodings.at[counter->encoding];
		if (ioctl(counter->fd, PERF_EVENT_IOC_SET_BPF,
			  bpf_program__fd(hooks->at[encoding->event].program)))
			return td_error_errno("%s: cannot attach it to %s", bundle->object,
					      encoding->spelling);
	}
	return NULL;
}

void td_bpf_hooks_free(td_bpf_hooks *hooks)
{
	td_vec_each(hook, hooks)
		if (hook == hooks->at || hook->object != hooks->at[0].object)
			bpf_object__close(hook->object);
	td_vec_free(hooks);
}

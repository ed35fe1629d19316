/* System calls, from raw_syscalls or else from the events of each call. */
#include "base/text.h"
#include "format/syscall_name.h"
#include "track/span/labels.h"
#include "track/span/open.h"

#include <inttypes.h>

enum {
	FIELD_NUMBER,
	FIELD_RETURN,
	FIELD_ARGUMENTS = FIELD_RETURN, // of a raw entry
};

/* Whose table of system calls a thread uses. */
enum abi {
	ABI_UNTOLD,
	ABI_NATIVE,
	ABI_COMPAT, // that of 32-bit programs on a 64-bit kernel
	ABI_COUNT,
};

struct syscalls {
	struct td_span_tracker common;
	uint32_t architectures[ABI_COUNT];
	td_label_cache names[ABI_COUNT]; // by number
};

struct caller {
	struct td_open_span call; // no name while the thread is in none
	bool raw_entries, raw_exits; // whether it has had such events
	bool is_sure; // of its abi, until its next exec
	enum abi abi;
};

/*
 * No event says which table a call used, but the six registers do. Only a 64-bit program has values wider
 * than 32 bits, and only a 32-bit one has its stack and libraries just below 4 GiB.
 */
static void tell_abi(struct syscalls *syscalls, const struct td_visit *visit, struct caller *caller)
{
	const struct td_field *field = visit->binding->fields[FIELD_ARGUMENTS];
	struct td_bytes arguments = td_field_bytes(field, &visit->event->record);
	caller->is_sure = !arguments.data || field->element_size != sizeof(uint64_t);
	for (size_t at = 0; !caller->is_sure && at + sizeof(uint64_t) <= arguments.size;
	     at += sizeof(uint64_t)) {
		uint64_t value = td_load(arguments.data + at, sizeof(uint64_t), field->big_endian);
		caller->is_sure = value > UINT32_MAX && (int64_t)value != (int32_t)value;
		if (caller->is_sure || (value >= 0xe0000000 && value < 0xfffff000))
			caller->abi = caller->is_sure ? ABI_NATIVE : ABI_COMPAT;
	}
	struct td_tracker *tracker = &syscalls->common.base;
	struct td_thread *leader =
		caller->abi || !visit->thread->tgid ? NULL : td_thread_find(tracker, visit->thread->tgid);
	if (leader)
		caller->abi = ((const struct caller *)td_thread_slot(tracker, leader))->abi;
}

/* On x86, an exec that changes the table returns as the new table's execve. */
static void note_exec(const struct syscalls *syscalls, struct caller *caller, int32_t number)
{
	caller->is_sure = false;
	for (enum abi abi = ABI_NATIVE; (uint64_t)number != caller->call.key && abi < ABI_COUNT; abi++)
		if (!strcmp(td_syscall_name(syscalls->architectures[abi], number).text, "execve"))
			caller->abi = abi;
}

static struct td_error *learn_name(struct syscalls *syscalls, enum abi abi, int64_t number,
				   const struct td_string **name)
{
	struct td_tracker *tracker = &syscalls->common.base;
	struct td_syscall_name known = td_syscall_name(syscalls->architectures[abi], number);
	if (*known.text)
		TD_TRY(td_label_printf(tracker, name, "%s", known.text));
	else
		TD_TRY(td_label_printf(tracker, name, "syscall_%" PRId64, number));
	return td_map_put(&syscalls->names[abi], number, (void *)*name);
}

static struct td_error *enter(struct td_tracker *tracker, const struct td_visit *visit, struct caller *caller,
			      const struct td_string *name)
{
	if (td_unlikely(caller->call.name))
		TD_TRY(td_span_abandon(tracker, &caller->call));
	td_span_begin(tracker, visit, TD_SPAN_SYSCALL, name, &caller->call);
	return NULL;
}

static bool is_sigreturn(const struct td_string *name)
{
	return strstr(name->text, "sigreturn");
}

/* These replace the thread's registers, and with them the number that the exit reports. */
static bool returns_as_another(const struct td_string *name)
{
	return strstr(name->text, "execve") || is_sigreturn(name);
}

static struct td_error *leave(struct td_tracker *tracker, const struct td_visit *visit,
			      struct td_open_span *call, bool same_call)
{
	struct td_span_end end = td_span_end_at(visit, td_visit_number(visit, FIELD_RETURN, TD_UNKNOWN));
	bool ends_it = same_call || returns_as_another(call->name);
	TD_TRY(ends_it ? td_span_close(tracker, call, &end) : td_span_abandon(tracker, call));
	call->name = NULL;
	return NULL;
}

static struct td_error *on_raw_enter(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct syscalls *syscalls = (struct syscalls *)tracker;
	struct caller *caller = td_thread_slot(tracker, visit->thread);
	int32_t number = (int32_t)td_visit_number(visit, FIELD_NUMBER, -1);
	if (td_unlikely(!caller->is_sure))
		tell_abi(syscalls, visit, caller);
	const struct td_string *name = td_map_get(&syscalls->names[caller->abi], number);
	if (td_unlikely(!name))
		TD_TRY(learn_name(syscalls, caller->abi, number, &name));
	if (td_unlikely(!caller->raw_entries)) {
		caller->raw_entries = true;
		caller->call.name = NULL; // its own event may have come first
	}
	TD_TRY(enter(tracker, visit, caller, name));
	caller->call.key = number;
	return NULL;
}

static struct td_error *on_raw_exit(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct caller *caller = td_thread_slot(tracker, visit->thread);
	caller->raw_exits = true;
	if (!caller->call.name)
		return NULL;
	// The number is -1 where the call was skipped, as by seccomp, or its number was not kept.
	int32_t number = (int32_t)td_visit_number(visit, FIELD_NUMBER, -1);
	if (td_unlikely(caller->call.name->text[0] == 'e') &&
	    td_starts_with(caller->call.name->text, "execve"))
		note_exec((struct syscalls *)tracker, caller, number);
	return leave(tracker, visit, &caller->call,
		     (uint64_t)number == caller->call.key || number < 0 || !caller->raw_entries);
}

/* The event is named after the kernel's function, such as newfstat for fstat, so its number comes first. */
static struct td_error *name_from_event(struct td_tracker *tracker, const struct td_visit *visit,
					const char *prefix)
{
	if (visit->binding->note)
		return NULL;
	struct td_syscall_name known =
		td_syscall_name(((struct syscalls *)tracker)->architectures[ABI_NATIVE],
				td_visit_number(visit, FIELD_NUMBER, -1));
	const char *call = *known.text ? known.text : visit->event->record.type->name + strlen(prefix);
	const struct td_string *name;
	TD_TRY(td_label_from_bytes(tracker, call, strlen(call), &name));
	visit->binding->note = name;
	return NULL;
}

static struct td_error *on_enter(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct caller *caller = td_thread_slot(tracker, visit->thread);
	if (caller->raw_entries)
		return NULL;
	TD_TRY(name_from_event(tracker, visit, "sys_enter_"));
	// It loses its number, so the kernel has no event of its own for the exit.
	return is_sigreturn(visit->binding->note) ? NULL
						  : enter(tracker, visit, caller, visit->binding->note);
}

static struct td_error *on_exit_call(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct caller *caller = td_thread_slot(tracker, visit->thread);
	if (!caller->call.name || (caller->raw_entries && caller->raw_exits))
		return NULL;
	TD_TRY(name_from_event(tracker, visit, "sys_exit_"));
	bool same_call = caller->call.name == visit->binding->note;
	return same_call || !caller->raw_entries ? leave(tracker, visit, &caller->call, same_call) : NULL;
}

const struct td_open_span *td_open_syscall(const struct td_tracker *syscalls, struct td_thread *thread)
{
	const struct caller *caller = td_thread_slot(syscalls, thread);
	return caller->call.name ? &caller->call : NULL;
}

static struct td_error *start(struct td_tracker *tracker)
{
	struct syscalls *syscalls = (struct syscalls *)tracker;
	const struct td_trace_info *info = tracker->info;
	const char *machine = td_compat_machine(info->architecture);
	uint32_t *architectures = syscalls->architectures;
	architectures[ABI_UNTOLD] = architectures[ABI_NATIVE] =
		td_syscall_architecture(info->architecture, info->big_endian);
	architectures[ABI_COMPAT] = td_syscall_architecture(machine, info->big_endian);
	// A 32-bit recorder is the sign of a 32-bit userland.
	if (info->recorder_long_size == 4 && info->long_size == 8) {
		struct td_sink *meta;
		architectures[ABI_UNTOLD] = architectures[ABI_COMPAT];
		TD_TRY(td_loader_sink(tracker->options->loader, "meta", &meta));
		if (machine != info->architecture)
			TD_TRY(td_sink_append(meta,
					      TD_ROW(td_text("syscall_architecture"), td_text(machine))));
	}
	return td_span_tracker_start(tracker);
}

static struct td_error *thread_end(struct td_tracker *tracker, struct td_thread *thread)
{
	const struct caller *caller = td_thread_slot(tracker, thread);
	return caller->call.name ? td_span_leave_open(tracker, &caller->call, thread, TD_UNKNOWN) : NULL;
}

static void free_syscalls(struct td_tracker *tracker)
{
	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		td_map_free(&((struct syscalls *)tracker)->names[abi]);
}

const struct td_tracker_class td_syscall_tracker = {
	.size = sizeof(struct syscalls),
	.thread_size = sizeof(struct caller),
	.subscriptions =
		(const struct td_subscription[]){
			{ "raw_syscalls", "sys_enter", { "id", "args" }, on_raw_enter },
			{ "raw_syscalls", "sys_exit", { "id", "ret" }, on_raw_exit },
			{ "syscalls", "sys_enter_*", { "__syscall_nr|nr" }, on_enter },
			{ "syscalls", "sys_exit_*", { "__syscall_nr|nr", "ret" }, on_exit_call },
			{ 0 },
		},
	.start = start,
	.thread_end = thread_end,
	.free = free_syscalls,
};

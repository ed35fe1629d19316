/* A virtual CPU's time outside its guest: from kvm_exit until its thread's next kvm_entry. */
#include "format/value_names.h"
#include "track/span/labels.h"
#include "track/span/span.h"

#include <inttypes.h>

enum {
	FIELD_REASON,
	FIELD_ISA, // x86: Intel and AMD number their reasons differently
	FIELD_CLASS, // arm64: what a trap was for
};

struct vmexits {
	struct td_span_tracker common;
	td_label_cache names; // by the three fields
	struct td_arena formats;
};

struct vcpu {
	struct td_open_span exit; // no name while the thread is in its guest
	int64_t reason;
};

/* Replace @text with what the kernel prints for @field, if it has a name. */
static struct td_error *name_value(struct vmexits *self, const struct td_visit *visit, unsigned field,
				   struct td_buf *text)
{
	const struct td_trace_info *info = self->common.base.info;
	const struct td_record *record = &visit->event->record;
	const struct td_value_names *names = NULL;
	if (visit->binding->fields[field] && record->type->format)
		TD_TRY(td_value_names_new(
			record->type,
			(struct td_abi){ info->long_size, info->big_endian, td_release_of(info->kernel) },
			visit->binding->fields[field]->name, &self->formats, &names));
	td_scoped(buf) struct td_buf name = { 0 };
	if (names && td_value_name(names, td_visit_number(visit, field, 0), record, &name)) {
		td_buf_truncate(text, 0);
		td_buf_puts(text, td_buf_text(&name));
	}
	return td_buf_check(&name);
}

/* x86 prints "reason HLT rip 0x...", and arm64 "TRAP: HSR_EC: 0x0001 (WFx), PC: 0x...". */
static struct td_error *name_printed(struct td_tracker *tracker, struct td_bytes text,
				     const struct td_string **name)
{
	char line[128];
	snprintf(line, sizeof(line), "%.*s", (int)text.size, text.data ? (const char *)text.data : "unknown");
	const char *start = strstr(line, "reason ");
	if (start)
		start += strlen("reason ");
	else if (td_starts_with(line, "TRAP:") && strchr(line, '('))
		start = strchr(line, '(') + 1;
	else
		start = line;
	const char *rip = strstr(start, " rip ");
	return td_label_from_bytes(tracker, start, rip ? (size_t)(rip - start) : strcspn(start, ":)"), name);
}

static struct td_error *name_exit(struct vmexits *self, const struct td_visit *visit, int64_t reason,
				  const struct td_string **name)
{
	struct td_tracker *tracker = &self->common.base;
	if (reason == TD_UNKNOWN)
		return name_printed(tracker, td_visit_string(visit, FIELD_REASON), name);
	uint64_t key = (uint32_t)reason | (uint64_t)td_visit_number(visit, FIELD_ISA, 0) << 32 |
		       (uint64_t)td_visit_number(visit, FIELD_CLASS, 0) << 48;
	*name = td_map_get(&self->names, key);
	if (*name)
		return NULL;
	td_scoped(buf) struct td_buf text = { 0 };
	td_buf_printf(&text, "0x%" PRIx32, (uint32_t)reason);
	TD_TRY(name_value(self, visit, FIELD_REASON, &text));
	if (!strcmp(td_buf_text(&text), "TRAP"))
		TD_TRY(name_value(self, visit, FIELD_CLASS, &text));
	TD_TRY(td_buf_check(&text) ?: td_label_from_bytes(tracker, text.data, text.size, name));
	return td_map_put(&self->names, key, (void *)*name);
}

static struct td_error *on_guest_exit(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct vcpu *vcpu = td_thread_slot(tracker, visit->thread);
	if (vcpu->exit.name)
		TD_TRY(td_span_abandon(tracker, &vcpu->exit));
	vcpu->reason = td_visit_number(visit, FIELD_REASON, TD_UNKNOWN);
	const struct td_string *name;
	TD_TRY(name_exit((struct vmexits *)tracker, visit, vcpu->reason, &name));
	td_span_begin(tracker, visit, TD_SPAN_VMEXIT, name, &vcpu->exit);
	return NULL;
}

static struct td_error *on_guest_entry(struct td_tracker *tracker, const struct td_visit *visit)
{
	struct vcpu *vcpu = td_thread_slot(tracker, visit->thread);
	struct td_span_end end = td_span_end_at(visit, vcpu->reason);
	if (vcpu->exit.name)
		TD_TRY(td_span_close(tracker, &vcpu->exit, &end));
	vcpu->exit.name = NULL;
	return NULL;
}

static struct td_error *thread_end(struct td_tracker *tracker, struct td_thread *thread)
{
	const struct vcpu *vcpu = td_thread_slot(tracker, thread);
	return vcpu->exit.name ? td_span_leave_open(tracker, &vcpu->exit, thread, vcpu->reason) : NULL;
}

static void free_vmexits(struct td_tracker *tracker)
{
	td_map_free(&((struct vmexits *)tracker)->names);
	td_arena_free(&((struct vmexits *)tracker)->formats);
}

const struct td_tracker_class td_vmexit_tracker = {
	.size = sizeof(struct vmexits),
	.thread_size = sizeof(struct vcpu),
	.subscriptions =
		(const struct td_subscription[]){
			{ NULL,
			  "kvm_exit",
			  { "exit_reason|ret|reason|exit_nr|text", "isa", "esr_ec" },
			  on_guest_exit },
			{ NULL, "kvm_entry", { NULL }, on_guest_entry },
			{ 0 },
		},
	.start = td_span_tracker_start,
	.thread_end = thread_end,
	.free = free_vmexits,
};

/* The file's options name the threads of the guests that were recorded too. kvm_entry shows those of any
 * guest. */
#include "track/guests.h"

#include "read/dat/machines.h"

#include <inttypes.h>

struct guests {
	struct td_tracker base;
	struct td_sink *sink;
	td_guest_cpus recorded;
	struct td_map listed; // the pids that have a row
};

struct runner {
	bool has_entered;
	int64_t vcpu; // or TD_UNKNOWN
};

struct id_text {
	char text[sizeof("0x") + 16];
};

static struct id_text id_text(uint64_t id)
{
	struct id_text hex;
	snprintf(hex.text, sizeof(hex.text), "0x%" PRIx64, id);
	return hex;
}

static struct td_error *add_id(struct td_tracker *tracker, const char *key, uint64_t id)
{
	struct td_sink *meta;
	TD_TRY(td_loader_sink(tracker->options->loader, "meta", &meta));
	struct id_text hex = id_text(id);
	return id ? td_sink_append(meta, TD_ROW(td_text(key), td_text(hex.text))) : NULL;
}

static struct td_error *start(struct td_tracker *tracker)
{
	struct guests *self = (struct guests *)tracker;
	TD_TRY(add_id(tracker, "trace_id", td_recorded_trace_id(tracker->info)));
	TD_TRY(add_id(tracker, "peer_trace_id", td_recorded_peer_id(tracker->info)));
	TD_TRY(td_loader_sink(tracker->options->loader, "td_guest", &self->sink));
	TD_TRY(td_recorded_guests(tracker->info, &self->recorded));
	td_vec_each(cpu, &self->recorded) {
		const struct td_string *name = td_tracker_text(tracker, td_bytes_of(cpu->name));
		struct id_text hex = id_text(cpu->trace_id);
		TD_TRY(name ? td_map_put(&self->listed, (uint64_t)cpu->pid, self) : td_error_nomem());
		TD_TRY(td_sink_append(self->sink,
				      TD_ROW(td_string_value(name), td_text(cpu->trace_id ? hex.text : NULL),
					     td_integer(cpu->vcpu), td_integer(cpu->pid))));
	}
	return NULL;
}

static struct td_error *on_entry(struct td_tracker *tracker, const struct td_visit *visit)
{
	*(struct runner *)td_thread_slot(tracker, visit->thread) =
		(struct runner){ true, td_visit_number(visit, 0, TD_UNKNOWN) };
	return NULL;
}

/* arm64's event has no number, but QEMU calls its threads "CPU 3/KVM". */
static int64_t vcpu_by_name(const struct td_string *comm)
{
	if (!comm || strncmp(comm->text, "CPU ", strlen("CPU ")) != 0)
		return TD_UNKNOWN;
	char *end;
	long number = strtol(comm->text + strlen("CPU "), &end, 10);
	return strcmp(end, "/KVM") ? TD_UNKNOWN : number;
}

static struct td_error *thread_end(struct td_tracker *tracker, struct td_thread *thread)
{
	struct guests *self = (struct guests *)tracker;
	const struct runner *runner = td_thread_slot(tracker, thread);
	if (!runner->has_entered || td_map_get(&self->listed, (uint64_t)thread->pid))
		return NULL;
	TD_TRY(td_map_put(&self->listed, (uint64_t)thread->pid, self));
	int64_t vcpu = runner->vcpu != TD_UNKNOWN ? runner->vcpu : vcpu_by_name(thread->comm);
	return td_sink_append(
		self->sink, TD_ROW(td_null(), td_null(), td_integer_if_known(vcpu), td_integer(thread->pid)));
}

static void free_guests(struct td_tracker *tracker)
{
	td_vec_free(&((struct guests *)tracker)->recorded);
	td_map_free(&((struct guests *)tracker)->listed);
}

const struct td_tracker_class td_guest_tracker = {
	.size = sizeof(struct guests),
	.thread_size = sizeof(struct runner),
	.subscriptions =
		(const struct td_subscription[]){
			{ NULL, "kvm_entry", { "vcpu_id|vcpu" }, on_entry },
			{ 0 },
		},
	.start = start,
	.thread_end = thread_end,
	.free = free_guests,
};

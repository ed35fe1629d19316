/* Adds up a perf event's samples by CPU, thread and name. Build one like it with clang -O2 -g -target bpf. */
#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>

#include <bpf/bpf_helpers.h>

/* Its members become the labels. */
struct key {
	__u32 cpu;
	__u32 pid;
	char comm[16];
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 65536);
	__type(key, struct key);
	__type(value, __u64);
} counts SEC(".maps");

SEC("perf_event")
int count(struct bpf_perf_event_data *sample)
{
	struct key key = { .cpu = bpf_get_smp_processor_id(), .pid = (__u32)bpf_get_current_pid_tgid() };
	bpf_get_current_comm(key.comm, sizeof(key.comm));
	__u64 period = sample->sample_period;
	__u64 *total = bpf_map_lookup_elem(&counts, &key);
	if (total)
		*total += period; // only this CPU writes the entries that have its number
	else
		bpf_map_update_elem(&counts, &key, &period, BPF_NOEXIST);
	return 0;
}

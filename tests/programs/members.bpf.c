/* Two programs and their maps, with keys and values of several shapes. */
#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>

#include <bpf/bpf_helpers.h>

struct key {
	short minus;
	unsigned low : 3, high : 5;
	struct {
		char text[4];
	} inner;
};

struct totals {
	__u64 samples;
	__u32 doubled;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, struct key);
	__type(value, __u64);
} by_struct SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct totals);
} by_cpu SEC(".maps");

SEC("perf_event")
int on_struct(struct bpf_perf_event_data *sample)
{
	struct key key;
	__builtin_memset(&key, 0, sizeof(key));
	key.minus = -2;
	key.low = 5;
	key.high = 17;
	key.inner.text[0] = 'x';
	__u64 period = sample->sample_period;
	bpf_map_update_elem(&by_struct, &key, &period, BPF_ANY);
	return 0;
}

SEC("perf_event")
int on_cpu(struct bpf_perf_event_data *sample)
{
	__u32 zero = 0;
	struct totals *totals = bpf_map_lookup_elem(&by_cpu, &zero);
	if (totals) {
		totals->samples++;
		totals->doubled += 2;
	}
	return 0;
}

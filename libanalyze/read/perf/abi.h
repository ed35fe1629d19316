/* The numbers of perf's format that <linux/perf_event.h> lacks, or may lack where it is old. */
#pragma once

#include <linux/perf_event.h>

enum td_perf_record_type {
	TD_PERF_DEFERRED_CHAIN = 22,
	TD_PERF_KERNEL_TYPES, // the first that we do not know

	// The perf tool's own:
	TD_PERF_ATTR = 64,
	TD_PERF_TRACING_DATA = 66,
	TD_PERF_BUILD_ID = 67,
	TD_PERF_ID_INDEX = 69,
	TD_PERF_AUXTRACE = 71,
	TD_PERF_THREAD_MAP = 73,
	TD_PERF_CPU_MAP = 74,
	TD_PERF_STAT = 76,
	TD_PERF_EVENT_UPDATE = 78,
	TD_PERF_FEATURE = 80,
	TD_PERF_COMPRESSED = 81,
	TD_PERF_COMPRESSED2 = 83,
	TD_PERF_TOOL_TYPES = 87, // likewise
};

enum td_perf_feature {
	TD_FEATURE_TRACING_DATA = 1,
	TD_FEATURE_BUILD_ID,
	TD_FEATURE_HOSTNAME,
	TD_FEATURE_OSRELEASE,
	TD_FEATURE_VERSION,
	TD_FEATURE_ARCH,
	TD_FEATURE_NRCPUS,
	TD_FEATURE_CMDLINE = 11,
	TD_FEATURE_EVENT_DESC,
	TD_FEATURE_DIR_FORMAT = 24,
	TD_FEATURES_KNOWN = 33,
	TD_FEATURE_BITS = 256,
};

enum {
	TD_PERF_HEADER_SIZE = 8, // of a record: its type, misc bits and size
	TD_PERF_LARGEST_RECORD = 0xffff,
	TD_PERF_COMMON_PID = 4, // where every tracepoint's record has it

	TD_PERF_MISC_NO_MAPS = 1 << 13, // of a fork that perf made up for a running task
	TD_PERF_MISC_PREEMPTED = 1 << 14,
	TD_PERF_MISC_MMAP_BUILD_ID = 1 << 14,
	TD_PERF_MISC_BUILD_ID_SIZE = 1 << 15,
	TD_PERF_MISC_FILTERED = 1 << 15, // samples that a BPF filter dropped are not lost

	TD_PERF_SAMPLE_WEIGHT_STRUCT = 1 << 24,
	TD_PERF_FORMAT_LOST = 1 << 4,
	TD_PERF_BRANCH_HW_INDEX = 1 << 17,
	TD_PERF_BRANCH_COUNTERS = 1 << 19,
	TD_PERF_CONTEXT_DEFERRED = -640,
};

#define TD_PERF_OFF_CPU_TIME (UINT64_MAX << 32)

#define TD_PERF_USUAL_SAMPLE_TYPE                                                                         \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | \
	 PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW)

/** A sample of that type in this machine's byte order, as far as the common fields of its tracepoint. */
struct __attribute__((packed, may_alias)) td_perf_usual_sample {
	uint32_t type;
	uint16_t misc, size;
	uint64_t identifier, ip;
	int32_t tgid, pid;
	int64_t ts;
	uint32_t cpu, reserved;
	uint64_t period;
	uint32_t raw_size;
	uint8_t raw[TD_PERF_COMMON_PID];
	int32_t common_pid;
};

#define TD_PERF_USUAL_RAW offsetof(struct td_perf_usual_sample, raw)

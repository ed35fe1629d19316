#include "read/text/known.h"

// clang-format off
#define HAS(name, style) { name, sizeof(name) - 1, TD_AS_##style, false }
#define MAY_HAVE(name, style) { name, sizeof(name) - 1, TD_AS_##style, true }

#define TASK HAS("comm", COMM), HAS("pid", SIGNED), HAS("prio", SIGNED)
#define TASK_PATTERN "comm={comm} pid={pid} prio={prio}*"
#define OLD_TASK "task {comm}:{pid} [{prio}]" // until 2.6.32
#define WAKEUP \
	{ TASK, MAY_HAVE("success", SIGNED), HAS("target_cpu", SIGNED) }, \
	{ "comm={comm} pid={pid} prio={prio}? success={success}! target_cpu={target_cpu}*", \
	  OLD_TASK " success={success}? [{target_cpu}]!", \
	  "{comm}:{pid} [{prio}]?<CANT FIND FIELD success>!? success={success}! CPU:{target_cpu}" }
#define SOFTIRQ { HAS("vec", UNSIGNED) }, { "vec={vec} [action={}]", "softirq={vec} action={}" }
#define TIMER HAS("hrtimer", POINTER)
#define TIMER_SETUP { TIMER, HAS("clockid", SYMBOLIC), HAS("mode", SYMBOLIC) }
#define WORK \
	{ HAS("work", POINTER), MAY_HAVE("function", FUNCTION) }, \
	{ "work struct {work}: function {function}", "work struct {work}*" }
#define REQUEST HAS("dev", DEVICE), HAS("sector", UNSIGNED), HAS("nr_sector", UNSIGNED)
#define REQUEST_START \
	{ REQUEST, MAY_HAVE("bytes", UNSIGNED), HAS("rwbs", TEXT), HAS("comm", COMM), MAY_HAVE("cmd", TEXT) }, \
	{ "{dev} {rwbs} {bytes} ({cmd}) {sector} + {nr_sector} [{comm}]*", \
	  "{dev} {rwbs} {bytes} ({cmd}) {sector} + {nr_sector} {} [{comm}]*" }
#define REQUEST_END \
	{ REQUEST, MAY_HAVE("error", SIGNED), HAS("rwbs", TEXT), MAY_HAVE("cmd", TEXT) }, \
	{ "{dev} {rwbs} ({cmd}) {sector} + {nr_sector} [{error}]*", \
	  "{dev} {rwbs} ({cmd}) {sector} + {nr_sector} {} [{error}]*" }
#define CRITICAL { MAY_HAVE("caller", FUNCTION), MAY_HAVE("parent", FUNCTION) }
#define IPI { HAS("reason", TEXT) }, { "({reason})" }
#define NOISE HAS("start", SECONDS), HAS("duration", UNSIGNED)
#define NOISE_PATTERN " start {start} duration {duration} ns"
#define MESSAGE(field) \
	{ MAY_HAVE("ip", FUNCTION), HAS(field, TEXT) }, \
	{ "ip={ip} " field "={" field "}", "{ip}: {" field "}", "{ip}:{" field "}", "{" field "}" }
#define CALL HAS("ip", FUNCTION), MAY_HAVE("parent_ip", FUNCTION)
#define COUNT(name) HAS(name "_count", UNSIGNED)
#define CO_KERNEL_SWITCH \
	{ HAS("prev_name", COMM), HAS("prev_pid", SIGNED), HAS("prev_prio", SIGNED), HAS("next_name", COMM), \
	  HAS("next_pid", SIGNED), HAS("next_prio", SIGNED), MAY_HAVE("prev_state", HEX) }, \
	{ "prev_name={prev_name} prev_pid={prev_pid} prev_prio={prev_prio} prev_state={prev_state} ==> " \
	  "next_name={next_name} next_pid={next_pid} next_prio={next_prio}*" }
#define TRACER_SWITCH(arrow) \
	{ HAS("prev_pid", UNSIGNED), HAS("next_pid", UNSIGNED), HAS("next_cpu", UNSIGNED), HAS("prev_prio", UNSIGNED), \
	  HAS("prev_state", STATE), HAS("next_prio", UNSIGNED), HAS("next_state", STATE), MAY_HAVE("next_comm", COMM) }, \
	{ "~{prev_pid}:~{prev_prio}:{prev_state}~" arrow " [{next_cpu}]~{next_pid}:~{next_prio}:{next_state}~{next_comm}" }

const struct td_known_event td_known_events[] = {
	{ "ftrace", "function", { CALL, MAY_HAVE("arguments", TEXT) },
	  { "{ip} <-{parent_ip}", "{ip} <-- {parent_ip}", "{ip} <- {parent_ip}", "{ip}({arguments}) <-{parent_ip}", "{ip}",
	    "{ip}({arguments})", "{ip} ({parent_ip})" }, true },
	{ "ftrace", "user_stack", { HAS(".caller", FRAMES) }, { "<user stack trace>{.caller}", "=>{.caller}" }, true },
	{ "ftrace", "kernel_stack", { HAS(".caller", FRAMES) }, { "<stack trace~>{.caller}", "=>{.caller}" }, true },
	{ "ftrace", "timerlat", { HAS("seqnum", UNSIGNED), HAS("context", SYMBOLIC), HAS("timer_latency", UNSIGNED) },
	  { "#{seqnum}~context~{context} timer_latency~{timer_latency} ns",
	    "seq:{seqnum}~context:{context}~timer_latency:{timer_latency}" }, true },
	{ "ftrace", "wakeup", TRACER_SWITCH("+"), true },
	{ "ftrace", "context_switch", TRACER_SWITCH("==>"), true },
	{ "ftrace", "func_repeats", { CALL, HAS("count", UNSIGNED), MAY_HAVE("last_ts", SECONDS) },
	  { "{ip}? <-{parent_ip}! (repeats: {count}, last_ts:~{last_ts})", "{ip} <-{parent_ip}~(repeats:{count}~-> delta: {})" },
	  true },
	{ "ftrace", "hwlat",
	  { HAS("duration", UNSIGNED), HAS("outer_duration", UNSIGNED), MAY_HAVE("nmi_total_ts", UNSIGNED),
	    MAY_HAVE("tv_sec", SIGNED), MAY_HAVE("tv_nsec", SIGNED), MAY_HAVE("nmi_count", UNSIGNED), HAS("seqnum", UNSIGNED),
	    MAY_HAVE("count", UNSIGNED) },
	  { "#{seqnum}~inner/outer(us):~{duration}/{outer_duration}~ts:{tv_sec}.{tv_nsec}? count:{count}!"
	    "? nmi-total:{nmi_total_ts}!? nmi-count:{nmi_count}!",
	    "cnt:{seqnum}~ts:{tv_sec}.{tv_nsec}~inner:{duration}~outer:{outer_duration}?~count:{count}!"
	    "~nmi-ts:{nmi_total_ts}~nmi-count:{nmi_count}" }, true },
	{ "ftrace", "osnoise",
	  { HAS("noise", UNSIGNED), MAY_HAVE("runtime", UNSIGNED), HAS("max_sample", UNSIGNED), COUNT("hw"), COUNT("nmi"),
	    COUNT("irq"), COUNT("softirq"), COUNT("thread") },
	  { "{runtime} ~{noise} ~{} ~{max_sample} ~{hw_count} ~{nmi_count} ~{irq_count} ~{softirq_count} ~{thread_count}",
	    "noise:{noise}~max_sample:{max_sample}~hw:{hw_count}~nmi:{nmi_count}~irq:{irq_count}~softirq:{softirq_count}"
	    "~thread:{thread_count}" }, true },
	{ "ftrace", "raw_data", { HAS("id", HEX), HAS("buf", TEXT) }, { "# {id} buf:~{buf}", "id:{id} {buf}" }, true },

	{ "sched", "sched_switch",
	  { HAS("prev_comm", COMM), HAS("prev_pid", SIGNED), HAS("prev_prio", SIGNED), HAS("prev_state", STATE),
	    HAS("next_comm", COMM), HAS("next_pid", SIGNED), HAS("next_prio", SIGNED) },
	  { "prev_comm={prev_comm} prev_pid={prev_pid} prev_prio={prev_prio} prev_state={prev_state} ==> "
	    "next_comm={next_comm} next_pid={next_pid} next_prio={next_prio}*",
	    "task {prev_comm}:{prev_pid} [{prev_prio}] ({prev_state}) ==> {next_comm}:{next_pid} [{next_prio}]",
	    "{prev_comm}:{prev_pid} [{prev_prio}] {prev_state} ==> {next_comm}:{next_pid} [{next_prio}]*" } },
	{ "sched", "sched_waking", WAKEUP },
	{ "sched", "sched_wakeup", WAKEUP },
	{ "sched", "sched_wakeup_new", WAKEUP },
	{ "sched", "sched_migrate_task", { TASK, HAS("orig_cpu", SIGNED), HAS("dest_cpu", SIGNED) },
	  { TASK_PATTERN, OLD_TASK " from: {orig_cpu}~to: {dest_cpu}" } },
	{ "sched", "sched_process_exit", { TASK, MAY_HAVE("group_dead", SYMBOLIC) }, { TASK_PATTERN, OLD_TASK } },
	{ "sched", "sched_process_free", { TASK }, { TASK_PATTERN, OLD_TASK } },
	{ "sched", "sched_process_fork",
	  { HAS("parent_comm", COMM), HAS("parent_pid", SIGNED), HAS("child_comm", COMM), HAS("child_pid", SIGNED) },
	  { "comm={parent_comm} pid={parent_pid} child_comm={child_comm} child_pid={child_pid}*",
	    "parent {parent_comm}:{parent_pid}~child {child_comm}:{child_pid}" } },
	{ "sched", "sched_process_exec", { HAS("filename", TEXT), HAS("pid", SIGNED), HAS("old_pid", SIGNED) },
	  { "filename={filename} pid={pid} old_pid={old_pid}" } },
	{ "cobalt_core", "cobalt_switch_context", CO_KERNEL_SWITCH },
	{ "evl", "evl_switch_context", CO_KERNEL_SWITCH },
	{ "task", "task_newtask",
	  { HAS("pid", SIGNED), HAS("comm", COMM), HAS("clone_flags", HEX), HAS("oom_score_adj", SIGNED) } },
	{ "task", "task_rename",
	  { MAY_HAVE("pid", SIGNED), HAS("oldcomm", COMM), HAS("newcomm", COMM), HAS("oom_score_adj", SIGNED) } },
	{ "signal", "signal_generate",
	  { HAS("sig", SIGNED), HAS("errno", SIGNED), HAS("code", SIGNED), HAS("comm", COMM), HAS("pid", SIGNED),
	    MAY_HAVE("group", SIGNED), MAY_HAVE("result", SIGNED) },
	  { "sig={sig} errno={errno} code={code} comm={comm} pid={pid} grp={group} res={result}" } },
	{ "signal", "signal_deliver",
	  { HAS("sig", SIGNED), HAS("errno", SIGNED), HAS("code", SIGNED), HAS("sa_handler", HEX), HAS("sa_flags", HEX) } },
	{ "power", "cpu_idle", { HAS("state", UNSIGNED), HAS("cpu_id", UNSIGNED) } },
	{ "power", "cpu_frequency", { HAS("state", UNSIGNED), HAS("cpu_id", UNSIGNED) } },

	{ "raw_syscalls", "sys_enter",
	  { HAS("id", SIGNED), MAY_HAVE("args_0", HEX), MAY_HAVE("args_1", HEX), MAY_HAVE("args_2", HEX),
	    MAY_HAVE("args_3", HEX), MAY_HAVE("args_4", HEX), MAY_HAVE("args_5", HEX) },
	  { "NR {id} ({args_0}, {args_1}, {args_2}, {args_3}, {args_4}, {args_5})" } },
	{ "raw_syscalls", "sys_exit", { HAS("id", SIGNED), HAS("ret", SIGNED) }, { "NR {id} = {ret}" } },

	{ "irq", "softirq_raise", SOFTIRQ },
	{ "irq", "softirq_entry", SOFTIRQ },
	{ "irq", "softirq_exit", SOFTIRQ },
	{ "irq", "irq_handler_entry", { HAS("irq", SIGNED), HAS("name", TEXT), MAY_HAVE("handler", TEXT) },
	  { "irq={irq} handler={name}" } },
	{ "irq", "irq_handler_exit", { HAS("irq", SIGNED), HAS("ret", SYMBOLIC) }, { "irq={irq} return={ret}" } },
	{ "ipi", "ipi_entry", IPI },
	{ "ipi", "ipi_exit", IPI },
	{ "powerpc", "timer_interrupt_entry", { HAS("regs", POINTER) }, { "pt_regs={regs}" } },
	{ "powerpc", "timer_interrupt_exit", { HAS("regs", POINTER) }, { "pt_regs={regs}" } },
	{ "nmi", "nmi_handler", { HAS("handler", FUNCTION), HAS("delta_ns", SIGNED), HAS("handled", SIGNED) },
	  { "{handler}() delta_ns: {delta_ns} handled: {handled}" } },
	{ "preemptirq", "irq_disable", CRITICAL },
	{ "preemptirq", "irq_enable", CRITICAL },
	{ "preemptirq", "preempt_disable", CRITICAL },
	{ "preemptirq", "preempt_enable", CRITICAL },

	{ "timer", "hrtimer_init", TIMER_SETUP },
	{ "timer", "hrtimer_setup", TIMER_SETUP },
	{ "timer", "hrtimer_start",
	  { TIMER, HAS("function", FUNCTION), HAS("expires", SIGNED), HAS("softexpires", SIGNED),
	    MAY_HAVE("mode", SYMBOLIC) } },
	{ "timer", "hrtimer_cancel", { TIMER } },
	{ "timer", "hrtimer_expire_entry", { TIMER, HAS("now", SIGNED), MAY_HAVE("function", FUNCTION) },
	  { "function={function}" } }, // all that traceconv prints
	{ "timer", "hrtimer_expire_exit", { TIMER } },
	{ "workqueue", "workqueue_queue_work", { HAS("work", POINTER), HAS("function", FUNCTION) },
	  { "work struct={work}*" } },
	{ "workqueue", "workqueue_activate_work", WORK },
	{ "workqueue", "workqueue_execute_start", WORK },
	{ "workqueue", "workqueue_execute_end", WORK },

	{ "block", "block_rq_insert", REQUEST_START },
	{ "block", "block_rq_issue", REQUEST_START },
	{ "block", "block_rq_requeue", REQUEST_END },
	{ "block", "block_rq_complete", REQUEST_END },
	{ "lock", "contention_begin", { HAS("lock_addr", POINTER), HAS("flags", SYMBOLIC) },
	  { "{lock_addr} (flags={flags})" } },
	{ "lock", "contention_end", { HAS("lock_addr", POINTER), HAS("ret", SIGNED) }, { "{lock_addr} (ret={ret})" } },

	{ "osnoise", "nmi_noise", { NOISE }, { "start {start} duration {duration} ns" } },
	{ "osnoise", "irq_noise", { NOISE, HAS("desc", TEXT), HAS("vector", SIGNED) },
	  { "{desc}:{vector}" NOISE_PATTERN } },
	{ "osnoise", "softirq_noise", { NOISE, HAS("vector", SIGNED) }, { "{}:{vector}" NOISE_PATTERN } },
	{ "osnoise", "thread_noise", { HAS("comm", COMM), NOISE, HAS("pid", SIGNED) }, { "{comm}:{pid}" NOISE_PATTERN } },
	{ "osnoise", "sample_threshold", { NOISE, HAS("interference", UNSIGNED) },
	  { "start {start} duration {duration} ns interference?s! {interference}" } },

	{ "ftrace", "print", MESSAGE("buf") },
	{ "ftrace", "bprint", MESSAGE("message") },
	{ "ftrace", "bputs", MESSAGE("message") },
	{ "ftrace", "funcgraph_entry", { HAS("func", FUNCTION), HAS("depth", SIGNED), MAY_HAVE("arguments", TEXT) },
	  { "--> {func} ({depth})" } },
	{ "ftrace", "funcgraph_exit",
	  { HAS("func", FUNCTION), MAY_HAVE("retval", RETURN), HAS("depth", SIGNED), MAY_HAVE("overrun", UNSIGNED),
	    MAY_HAVE("calltime", HEX), MAY_HAVE("rettime", HEX) },
	  { "<-- {func} ({depth}) (start: {calltime}~end: {rettime}) over: {}? retval: {retval}!" } },
	{ "ftrace", "blktrace",
	  { HAS("sector", UNSIGNED), HAS("bytes", UNSIGNED), HAS("action", UNSIGNED), MAY_HAVE("pid", SIGNED),
	    HAS("device", DEVICE), MAY_HAVE("error", SIGNED) } },

	{ "syscalls", "sys_enter_*", { MAY_HAVE("__syscall_nr", SIGNED) } },
	{ "syscalls", "sys_exit_*", { MAY_HAVE("__syscall_nr", SIGNED), HAS("ret", RETURN) }, { "{ret}" } },
	{ "irq_vectors", "*_entry", { HAS("vector", SIGNED) } },
	{ "irq_vectors", "*_exit", { HAS("vector", SIGNED) } },
	{ "kmem", "kmalloc*", { HAS("call_site", FUNCTION), HAS("ptr", POINTER) }, { "({})*" } },
	{ "kmem", "kmem_cache_*", { HAS("call_site", FUNCTION), HAS("ptr", POINTER) }, { "({})*" } },
	{ "kmem", "kfree*", { HAS("call_site", FUNCTION), HAS("ptr", POINTER) }, { "({})*" } },
	// These print hexadecimal without 0x, which would pass for decimal.
	{ "regmap", "regmap_reg_*", { HAS("reg", HEX), HAS("val", HEX) } },
	{ "regmap", "regmap_*", { HAS("reg", HEX) } },
	{ "i2c", "i2c_*", { HAS("a", HEX), MAY_HAVE("f", HEX) } },
	{ "smbus", "smbus_*", { HAS("a", HEX), HAS("f", HEX) } },
	{ "tcp", "tcp_*", { HAS("sock_cookie", HEX) } },
	{ "migrate", "*_migration_pte", { HAS("addr", HEX), HAS("pte", HEX) } },
	{ "thp", "*_migration_pmd", { HAS("addr", HEX), HAS("pmd", HEX) } },
	{ "swiotlb", "swiotlb_*", { HAS("dma_mask", HEX), HAS("dev_addr", HEX) } },
	{ "sched", "sched_*" },
	{ "block", "block_*" },
	{ "timer", "hrtimer_*" },
	{ 0 },
};
// clang-format on

static bool name_fits(struct td_chars name, const char *glob)
{
	if (*glob == '*')
		return td_chars_take_last(&name, glob + 1);
	for (; name.at < name.end && *glob && *name.at == *glob; name.at++)
		glob++;
	return *glob == '*' || (!*glob && name.at == name.end);
}

const struct td_known_event *td_known_event_named(struct td_chars name, const struct td_known_event *after)
{
	for (const struct td_known_event *event = after ? after + 1 : td_known_events; event->name; event++)
		if (name_fits(name, event->name))
			return event;
	return NULL;
}

const struct td_known_field *td_known_field_named(const struct td_known_event *event, struct td_chars name)
{
	for (const struct td_known_field *field = event ? event->fields : NULL; field && field->name; field++)
		if (td_chars_equal(name, (struct td_chars){ field->name, field->name + field->size }))
			return field;
	return NULL;
}

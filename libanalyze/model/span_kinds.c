#include "model/span_kinds.h"

#define WORD(word)                                                        \
	{                                                                 \
		.type = TD_TEXT, .size = sizeof(word) - 1, .text = (word) \
	}

const struct td_span_class td_span_kinds[TD_SPAN_KIND_COUNT] = {
	[TD_SPAN_SYSCALL] = { WORD("syscall"), "system call", "Time in system calls", TD_OF_THREAD,
			      .needs = { "sys_enter sys_enter_*", "sys_exit sys_exit_*" },
			      .record = "-e raw_syscalls -e sched_switch", .section = "syscalls" },
	[TD_SPAN_SOFTIRQ] = { WORD("softirq"), "soft interrupt", "Time in soft interrupts", TD_OF_CPU,
			      .is_interrupt = true,
			      .needs = { "softirq_entry softirq_noise", "softirq_exit softirq_noise" },
			      .record = "-e irq", .section = "interrupts" },
	[TD_SPAN_IRQ] = { WORD("irq"), "hard interrupt", "Time in hard interrupt handlers", TD_OF_CPU,
			  .is_interrupt = true,
			  .needs = { "irq_handler_entry irq_vectors:*_entry ipi_entry timer_interrupt_entry irq_noise",
				     "irq_handler_exit irq_vectors:*_exit ipi_exit timer_interrupt_exit irq_noise" },
			  .record = "-e irq -e irq_vectors -e ipi -i",
			  .section = "interrupts" }, // -i: no machine has all of these
	[TD_SPAN_NMI] = { WORD("nmi"), "non-maskable interrupt", "Time in non-maskable interrupts", TD_OF_CPU,
			  .is_interrupt = true, .needs = { "nmi_handler nmi_noise" }, .record = "-e nmi",
			  .section = "interrupts" },
	[TD_SPAN_FUNCTION] = { WORD("function"), "kernel function", "Time in kernel functions", TD_OF_THREAD,
			       .needs = { "funcgraph_exit" },
			       .record = "-p function_graph -g FUNCTION -e sched_switch",
			       .section = "functions" },
	[TD_SPAN_BLOCK] = { WORD("block"), "block request",
			    "Time from issuing a block request to its completion", TD_OF_DEVICE,
			    .needs = { "block_rq_issue", "block_rq_complete" },
			    .record = "-e block_rq_issue -e block_rq_requeue -e block_rq_complete",
			    .section = "io" },
	[TD_SPAN_WORKQUEUE] = { WORD("workqueue"), "workqueue item", "Time running workqueue items",
				TD_OF_THREAD, .needs = { "workqueue_execute_start", "workqueue_execute_end" },
				.record = "-e workqueue -e sched_switch" },
	[TD_SPAN_TIMER] = { WORD("timer"), "timer callback", "Time in the callbacks of hrtimers", TD_OF_CPU,
			    .needs = { "hrtimer_expire_entry", "hrtimer_expire_exit" },
			    .record = "-e 'timer:hrtimer_*'" },
	[TD_SPAN_LOCK] = { WORD("lock"), "lock wait", "Time waiting for contended kernel locks", TD_OF_THREAD,
			   .needs = { "contention_begin", "contention_end" },
			   .record = "-e contention_begin -e contention_end" },
	[TD_SPAN_IRQSOFF] = { WORD("irqsoff"), "irqs-off section", "Time with interrupts disabled", TD_OF_CPU,
			      .needs = { "irq_disable", "irq_enable" },
			      .record = "-e irq_disable -e irq_enable -e cpu_idle" },
	[TD_SPAN_PREEMPTOFF] = { WORD("preemptoff"), "preempt-off section", "Time with preemption disabled",
				 TD_OF_CPU, .needs = { "preempt_disable", "preempt_enable" },
				 .record = "-e preempt_disable -e preempt_enable -e sched_switch",
				 },
	[TD_SPAN_MARKER] = { WORD("marker"), "marker",
			     "Time between the B| and E| lines that a program wrote to trace_marker",
			     TD_OF_THREAD, .needs = { "print tracing_mark_write" },
			     .record = "-e ftrace:print -e sched_switch" },
	[TD_SPAN_VMEXIT] = { WORD("vmexit"), "VM exit",
			     "Time from a virtual CPU's exit to the host until it entered the guest again",
			     TD_OF_THREAD, .needs = { "kvm_exit", "kvm_entry" },
			     .record = "-e kvm_exit -e kvm_entry -e sched_switch", .section = "guests" },
	[TD_SPAN_HWLAT] = { WORD("hwlat"), "hardware latency",
			    "Gaps that the hwlat tracer measured with interrupts disabled", TD_OF_CPU,
			    .needs = { "hwlat" }, .record = "-p hwlat", .section = "tracers" },
};

enum td_span_kind td_span_kind_named(const char *name)
{
	enum td_span_kind kind = 0;
	while (kind < TD_SPAN_KIND_COUNT && strcmp(td_span_kind_name(kind), name) != 0)
		kind++;
	return kind;
}

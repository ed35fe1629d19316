/*
 * A row for each kind of span: its constant without TD_SPAN_, the tracker in track/span/ that makes it, and
 * the members of its struct td_span_class. Whoever includes this file defines TD_SPAN_KIND first.
 */
TD_SPAN_KIND(SYSCALL, td_syscall_tracker, "syscall", "system call", "Time in system calls", TD_OF_THREAD,
	     .needs = { "sys_enter sys_enter_*", "sys_exit sys_exit_*" },
	     .record = "-e raw_syscalls -e sched_switch", .section = "syscalls")
// These three are in the order in which they can interrupt each other.
TD_SPAN_KIND(SOFTIRQ, td_interrupt_tracker, "softirq", "soft interrupt", "Time in soft interrupts", TD_OF_CPU,
	     .needs = { "softirq_entry softirq_noise", "softirq_exit softirq_noise" }, .record = "-e irq",
	     .section = "interrupts")
// With -i, since no machine has all of these events.
TD_SPAN_KIND(IRQ, td_interrupt_tracker, "irq", "hard interrupt", "Time in hard interrupt handlers", TD_OF_CPU,
	     .needs = { "irq_handler_entry irq_vectors:*_entry ipi_entry timer_interrupt_entry irq_noise",
			"irq_handler_exit irq_vectors:*_exit ipi_exit timer_interrupt_exit irq_noise" },
	     .record = "-e irq -e irq_vectors -e ipi -i", .section = "interrupts")
TD_SPAN_KIND(NMI, td_interrupt_tracker, "nmi", "non-maskable interrupt", "Time in non-maskable interrupts",
	     TD_OF_CPU, .needs = { "nmi_handler nmi_noise" }, .record = "-e nmi", .section = "interrupts")
TD_SPAN_KIND(FUNCTION, td_function_tracker, "function", "kernel function", "Time in kernel functions",
	     TD_OF_THREAD, .needs = { "funcgraph_exit" },
	     .record = "-p function_graph -g FUNCTION -e sched_switch", .section = "functions")
TD_SPAN_KIND(BLOCK, td_block_tracker, "block", "block request",
	     "Time from issuing a block request to its completion", TD_OF_DEVICE,
	     .needs = { "block_rq_issue blktrace", "block_rq_complete blktrace" },
	     .record = "-e block_rq_issue -e block_rq_requeue -e block_rq_complete", .section = "io")
TD_SPAN_KIND(WORKQUEUE, td_workqueue_tracker, "workqueue", "workqueue item", "Time running workqueue items",
	     TD_OF_THREAD, .needs = { "workqueue_execute_start", "workqueue_execute_end" },
	     .record = "-e workqueue -e sched_switch")
TD_SPAN_KIND(TIMER, td_timer_tracker, "timer", "timer callback", "Time in the callbacks of hrtimers",
	     TD_OF_CPU, .needs = { "hrtimer_expire_entry", "hrtimer_expire_exit" },
	     .record = "-e 'timer:hrtimer_*'")
TD_SPAN_KIND(LOCK, td_lock_tracker, "lock", "lock wait", "Time waiting for contended kernel locks",
	     TD_OF_THREAD, .needs = { "contention_begin", "contention_end" },
	     .record = "-e contention_begin -e contention_end")
TD_SPAN_KIND(IRQSOFF, td_critical_tracker, "irqsoff", "irqs-off section", "Time with interrupts disabled",
	     TD_OF_CPU, .needs = { "irq_disable", "irq_enable" },
	     .record = "-e irq_disable -e irq_enable -e cpu_idle")
TD_SPAN_KIND(PREEMPTOFF, td_critical_tracker, "preemptoff", "preempt-off section",
	     "Time with preemption disabled", TD_OF_CPU, .needs = { "preempt_disable", "preempt_enable" },
	     .record = "-e preempt_disable -e preempt_enable -e sched_switch", )
TD_SPAN_KIND(MARKER, td_marker_tracker, "marker", "marker",
	     "Time between the B| and E| lines that a program wrote to trace_marker", TD_OF_THREAD,
	     .needs = { "print tracing_mark_write" }, .record = "-e ftrace:print -e sched_switch")
TD_SPAN_KIND(VMEXIT, td_vmexit_tracker, "vmexit", "VM exit",
	     "Time from a virtual CPU's exit to the host until it entered the guest again", TD_OF_THREAD,
	     .needs = { "kvm_exit", "kvm_entry" }, .record = "-e kvm_exit -e kvm_entry -e sched_switch",
	     .section = "guests")
TD_SPAN_KIND(HWLAT, td_hwlat_tracker, "hwlat", "hardware latency",
	     "Gaps that the hwlat tracer measured with interrupts disabled", TD_OF_CPU, .needs = { "hwlat" },
	     .record = "-p hwlat", .section = "tracers")

"""Text traces for tests."""

import subprocess

from support.tools import recording


def text_of(name):
    return subprocess.run(["zstd", "-dc", recording(name)], capture_output=True, check=True).stdout


# Forms that no recording of ours has, written after the print formats of their kernels.
SPECIMENS = {
    "systrace": """<!DOCTYPE html>
<title>Android System Trace</title>
<script class="trace-data" type="application/text">
# tracer: nop
 Binder:549_4-2029  (  549) [001] ...1 214168.100000: tracing_mark_write: B|549|draw: a=b
 Binder:549_4-2029  (  549) [001] ...1 214168.100250: tracing_mark_write: E
com.example.long-name-77 (-----) [000] ...1 214168.100300: 0: B|77|old
com.example.long-name-77 (-----) [000] ...1 214168.100400: 0: E|77
</script>
""",
    "spans": """\
 app-10 [000] ..... 1.000000: contention_begin: 00000000a1b2c3d4 (flags=SPIN|MUTEX)
 app-10 [000] ..... 1.000010: contention_end: 00000000a1b2c3d4 (ret=-4)
 app-10 [000] d.... 1.000020: irq_disable: caller=_raw_spin_lock_irq+0x1c/0x40 parent=do_work+0x2/0x9 [demo]
 app-10 [000] d.... 1.000040: irq_enable: caller=_raw_spin_unlock_irq+0xe/0x30 parent=0x0
 app-10 [000] d.h.. 1.000050: ipi_entry: (Rescheduling interrupts)
 app-10 [000] d.h.. 1.000080: ipi_exit: (Rescheduling interrupts)
 app-10 [000] d.Z.. 1.000200: nmi_handler: perf_event_nmi_handler() delta_ns: 40000 handled: 1
 app-10 [000] ..... 1.000300: workqueue_execute_start: work struct ffff8800c0de0000: function flush [demo]
 app-10 [000] ..... 1.000350: workqueue_execute_end: work struct ffff8800c0de0000
 app-10 [000] ..... 1.000400: block_rq_issue: 8,16 RA 4096 (28 00) 2048 + 8 be,0,4 [app]
 app-10 [000] ..... 1.000460: block_rq_complete: 8,16 RA () 2048 + 8 be,0,4 [0]
 app-10 [000] ..... 1.000500: sys_openat(dfd: ffffff9c, filename: 0x7f00 "/etc/a, b", flags: 0x80000, mode: 0)
 app-10 [000] ..... 1.000570: sys_openat -> 0xfffffffe
""",
    "graph": """\
# tracer: function_graph
    5.000000 |   0)   app-10   |               |  vfs_read(file=0xff, count=1) {
    5.000001 |   0)   app-10   |   0.250 us    |    rw_verify_area(); /* = 0x0 */
    5.000002 |   0)   app-10   |   ==========> |
    5.000003 |   0)   app-10   |               |    /* hello: B */
    5.000004 |   0)   app-10   |               |    /* two
lines */
    5.000005 |   0)   app-10   | + 12.500 us   |    fill [demo](); /* ret=-11 */
    5.001200 |   0)   app-10   | # 1200.125 us |  } /* vfs_read = -22 */
""",
    "stacks": """\
 app-10 [000] ..... 1.000000: page_fault_user: address=0x7f00 ip=0x401000 error_code=0x6
 app-10 [000] ..... 1.000001: <stack trace>
 => inner+0x10/0x20 [demo]
 => outer
 app-10 [000] ..... 1.000002: <user stack trace>
 =>  <00007f8b002f42f0>
 => /opt/app[+0x1000] <0000000000401000>
 => ??
""",
    "instances": """\
cpus=2
                     app-10    [000]     1.000000: cpu_idle:             state=1 cpu_id=0
disk: CPU:1 [7 EVENTS DROPPED]
             app-11    [001]     1.000001: cpu_idle:             state=2 cpu_id=1
disk:             a: b-12    [001]     1.000002: cpu_idle:             state=3 cpu_id=1
CPU:0 [EVENTS DROPPED]
                    a: b-12    [000]     1.000003: cpu_idle:             state=4 cpu_id=0
""",
}

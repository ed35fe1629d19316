# What the kernel counts itself, so these work in any virtual machine.
sources:
  - name: linux
    description: The kernel's software events
    events:
      - {name: switches, event: [context-switches, cs], description: Context switches}
      - {name: migrations, event: [cpu-migrations, migrations], description: Moves to another CPU}
      - {name: faults, event: [page-faults, faults], description: Page faults}
      - {name: minor, event: minor-faults, description: Page faults that needed no I/O}
      - {name: major, event: major-faults, description: Page faults that waited for I/O}
      - {name: task_clock, event: task-clock, unit: ns, scales: {msec: 1000000}, description: Time on a CPU}
      - {name: cpu_clock, event: cpu-clock, unit: ns, scales: {msec: 1000000}, description: Time by a CPU's timer}

bundles:
  - name: context-switches
    description: Context switches per second
    source: linux
    type: [thread, system, node]
    events: [switches]
    columns:
      switches: switches
      per_second: switches / seconds
      per_cpu_second: switches / cpu_seconds
      per_call: switches / calls

  - name: page-faults
    description: Page faults per second, minor and major
    source: linux
    type: [thread, system, node]
    events: [faults, minor, major]
    columns:
      faults: coalesce(faults, minor + major)
      minor: minor
      major: major
      per_second: coalesce(faults, minor + major) / seconds
      minor_per_second: minor / seconds
      major_per_second: major / seconds
      per_cpu_second: coalesce(faults, minor + major) / cpu_seconds
      per_call: faults / calls
      per_item: faults / items

  - name: bpf-page-faults
    description: Page faults by CPU, pid and comm, through BPF
    source: linux
    type: [thread, system]
    object: count.bpf.o
    sample_period: 1
    events: [faults]
    columns:
      faults: faults
      per_second: faults / seconds

  - name: bpf-cpu-clock
    description: CPU time by CPU, pid and comm, sampled through BPF
    source: linux
    type: [thread, system]
    object: count.bpf.o
    sample_period: 1000000
    events: [cpu_clock]
    columns:
      cpu_ms: cpu_clock / 1e6
      busy_percent: 100 * cpu_clock / 1e9 / seconds
    footer: Sampled once a millisecond, so shorter runs are estimates.

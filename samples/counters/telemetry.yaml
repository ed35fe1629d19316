# Programs for "tdstat run", in the form of FD.io CSIT's telemetry.
scheduler:
  duration: 1
  sample_period: 1
programs:
  - name: bundle_perf_stat
    metrics:
      counter:
        - name: page-faults
          documentation: Page faults of each thread
          namespace: perf
          labelnames: [thread, pid]
        - name: MEM_LOAD_RETIRED.L1_HIT
          documentation: Loads that hit the L1 cache
          namespace: perf
          labelnames: [thread, pid]
    events:
      - name: page-faults
      - name: MEM_LOAD_RETIRED.L1_HIT
        eventcode: 0xd1
        umask: 0x01
  - name: bundle_bpf
    object: count.bpf.o
    metrics:
      counter:
        - name: faults
          documentation: Page faults by CPU and thread
          namespace: bpf
          subsystem: memory
          labelnames: [name, cpu, pid]
    events:
      - type: 0x1 # PERF_TYPE_SOFTWARE
        name: 0x2 # PERF_COUNT_SW_PAGE_FAULTS
        target: count
        table: counts

# What only Intel's processors count.
sources:
  - name: intel-core
    description: The counters of Intel's cores
    events:
      - name: l1_hit
        event: [MEM_LOAD_RETIRED.L1_HIT, MEM_LOAD_UOPS_RETIRED.L1_HIT]
        description: Loads that hit the L1 cache
      - name: l1_miss
        event: [MEM_LOAD_RETIRED.L1_MISS, MEM_LOAD_UOPS_RETIRED.L1_MISS]
        description: Loads that missed the L1 cache
      - name: l2_miss
        event: [MEM_LOAD_RETIRED.L2_MISS, MEM_LOAD_UOPS_RETIRED.L2_MISS]
        description: Loads that missed the L2 cache
      - name: l3_miss
        event: [MEM_LOAD_RETIRED.L3_MISS, MEM_LOAD_UOPS_RETIRED.L3_MISS]
        description: Loads that missed the L3 cache
      - {name: slots, event: [slots, TOPDOWN.SLOTS], description: Issue slots}
      - {name: retiring, event: topdown-retiring, description: Slots whose work retired}
      - {name: bad_speculation, event: topdown-bad-spec, description: Slots whose work was thrown away}
      - {name: front_end, event: topdown-fe-bound, description: Slots that the front end left empty}
      - {name: back_end, event: topdown-be-bound, description: Slots that the back end could not take}

  - name: intel-uncore
    description: Intel's memory controllers
    pmu: uncore_imc
    events:
      - name: reads
        event: [cas_count_read, UNC_M_CAS_COUNT.RD]
        scales: {MiB: 16384}
        description: Reads of 64 bytes from DRAM
      - name: writes
        event: [cas_count_write, UNC_M_CAS_COUNT.WR]
        scales: {MiB: 16384}
        description: Writes of 64 bytes to DRAM

bundles:
  - name: cache-hierarchy
    description: Loads that hit and miss each cache
    source: intel-core
    type: [thread, system, node]
    events: [l1_hit, l1_miss, l2_miss, l3_miss]
    columns:
      l1_hit: l1_hit
      l1_miss: l1_miss
      l2_hit: max(0, l1_miss - l2_miss)
      l2_miss: l2_miss
      l3_hit: max(0, l2_miss - l3_miss)
      l3_miss: l3_miss
      l1_hit_per_item: l1_hit / items
      l1_miss_per_item: l1_miss / items
      l2_hit_per_item: max(0, l1_miss - l2_miss) / items
      l2_miss_per_item: l2_miss / items
      l3_hit_per_item: max(0, l2_miss - l3_miss) / items
      l3_miss_per_item: l3_miss / items
    footer: Hits in L2 and L3 are the misses of the level above, less their own.

  # The kernel counts these only in a group that slots leads.
  - name: topdown
    description: Where the issue slots went (Ice Lake and later)
    source: intel-core
    type: [thread, system, node]
    events: [slots, retiring, bad_speculation, front_end, back_end]
    columns:
      retiring_percent: 100 * retiring / slots
      bad_speculation_percent: 100 * bad_speculation / slots
      front_end_percent: 100 * front_end / slots
      back_end_percent: 100 * back_end / slots

  # A scaled count over the time enabled is the raw count over the time running.
  - name: memory-bandwidth
    description: MB/s to and from each memory controller
    source: intel-uncore
    type: system
    events: [reads, writes]
    columns:
      read_mb_per_second: reads * 64e-6 / coalesce(seconds, cpu_seconds)
      write_mb_per_second: writes * 64e-6 / coalesce(seconds, cpu_seconds)
      total_mb_per_second: (reads + writes) * 64e-6 / coalesce(seconds, cpu_seconds)
    footer: Where perf merged the controllers, a row is their sum if the run's length is known, and else their mean.

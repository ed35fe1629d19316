# What most processors count.
sources:
  - name: cpu
    description: The counters of any processor's cores
    events:
      - name: cycles
        event: [cycles, cpu-cycles, CPU_CLK_UNHALTED.THREAD, CPU_CLK_UNHALTED.THREAD_P]
        description: Cycles while not halted
      - name: instructions
        event: [instructions, INST_RETIRED.ANY, INST_RETIRED.ANY_P]
        description: Instructions retired
      - name: branches
        event: [branches, branch-instructions, BR_INST_RETIRED.ALL_BRANCHES]
        description: Branches retired
      - name: taken
        event: [BR_INST_RETIRED.NEAR_TAKEN, RETIRED_TAKEN_BRANCH_INSTRUCTIONS, ex_ret_brn_tkn]
        description: Branches that were taken
      - name: mispredicted
        event: [branch-misses, BR_MISP_RETIRED.ALL_BRANCHES]
        description: Branches that were mispredicted

bundles:
  - name: inst-and-clock
    description: Instructions, cycles, and instructions per cycle
    source: cpu
    type: [thread, system, node]
    events: [cycles, instructions]
    columns:
      items_per_call: items / calls
      cycles: cycles
      instructions: instructions
      cycles_per_item: cycles / items
      instructions_per_item: instructions / items
      ipc: instructions / cycles

  - name: branch-mispred
    description: Branches, taken and mispredicted
    source: cpu
    type: [thread, system, node]
    events: [branches, taken, mispredicted]
    columns:
      branches: branches
      taken: taken
      branches_per_call: branches / calls
      branches_per_item: branches / items
      taken_per_call: taken / calls
      taken_per_item: taken / items
      mispredicted_percent: 100 * mispredicted / branches

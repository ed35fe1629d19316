# make bench-perf [PERF_DATA=FILE]  our tools against perf, on that file or on two million generated events.
# "make bench" runs it too.

.PHONY: bench-perf

PERF_DATA ?= $(BUILD)/bench/sched.data

$(BUILD)/bench/sched.data:
	$(call say,GEN) $(BENCH_PYTHON) -m bench.against_perf --generate $@

bench-perf: all $(PERF_DATA)
	@$(BENCH_PYTHON) -m bench.against_perf $(PERF_DATA)

bench: bench-perf

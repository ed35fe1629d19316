# make bench [TRACE=FILE...]  our tools against trace-cmd, on these traces and on a small sample
# make bench-scale            the import on generated traces: 256 CPUs, a million threads, TRACE ten times over

.PHONY: bench bench-scale

TRACE ?= $(wildcard $(TD_CORPUS)/traces/bench-mixed.dat)
BENCH_PYTHON = PYTHONPATH=tests $(PYTHON)

$(BUILD)/bench/walk: $(call objects,tests/bench/walk.c) $(LIBRARY)
	$(LINK)

$(BUILD)/bench/stages: private TD_LDFLAGS += -Wl,--wrap=td_stages_run
$(BUILD)/bench/stages: $(call objects,tests/bench/stages.c) $(LIBRARY)
	$(LINK)

bench: all $(BUILD)/bench/walk $(BUILD)/bench/stages
	@$(BENCH_PYTHON) -m bench.against_trace_cmd $(TRACE) samples/traces/inversion.dat
	@$(BENCH_PYTHON) -m bench.stages $(TRACE)
	@$(BENCH_PYTHON) -m bench.view $(firstword $(TRACE))

$(BUILD)/bench/256-cpus.dat:
	$(call say,GEN) $(BENCH_PYTHON) -m bench.generate $@ cpus 256

$(BUILD)/bench/million-threads.dat:
	$(call say,GEN) $(BENCH_PYTHON) -m bench.generate $@ threads 1000000

$(BUILD)/bench/ten-times-%.dat:
	$(call say,GEN) $(BENCH_PYTHON) -m bench.generate $@ repeat 10 $(filter %$*.dat,$(TRACE))

bench-scale: all $(BUILD)/bench/walk $(BUILD)/bench/256-cpus.dat $(BUILD)/bench/million-threads.dat \
	$$(foreach trace,$$(notdir $$(TRACE)),$(BUILD)/bench/ten-times-$$(trace))
	@$(BENCH_PYTHON) -m bench.scale $(TRACE) $(filter %.dat,$^)

# make bench-inputs  a large function_graph trace, made by repeating GRAPH_TRACE, and the text of a smaller trace

.PHONY: bench-inputs

GRAPH_TRACE ?= $(firstword $(wildcard $(TD_CORPUS)/traces/funcgraph.dat) samples/traces/arch-ppc64le-funcgraph.dat)

$(BUILD)/bench/function-graph.dat:
	$(call say,GEN) $(BENCH_PYTHON) -m bench.generate $@ repeat 60 $(GRAPH_TRACE)

$(BUILD)/bench/sched-mix-25.dat:
	$(call say,GEN) $(BENCH_PYTHON) -m bench.generate $@ repeat 25 samples/traces/sched-mix.dat

bench-inputs: all $(BUILD)/bench/walk $(BUILD)/bench/function-graph.dat $(BUILD)/bench/sched-mix-25.dat
	@$(BENCH_PYTHON) -m bench.against_trace_cmd $(BUILD)/bench/function-graph.dat
	@$(BENCH_PYTHON) -m bench.text $(BUILD)/bench/sched-mix-25.dat

bench: bench-inputs

# make bench-growth [SHAPES='NAME...']  every tool on traces that grow tenfold in one dimension; make bench-scale has it

.PHONY: bench-growth

bench-growth: all
	@$(BENCH_PYTHON) -m bench.growth $(SHAPES)

bench-scale: bench-growth

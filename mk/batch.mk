# make test-slurm   tdbatch on a Slurm cluster of two nodes, in a network namespace; it needs root
# make bench-batch  traces per second, and the merge's time and memory as the results grow

.PHONY: test-slurm bench-batch

test-slurm: all
	PATH="$$PATH:/usr/sbin" $(PYTHON) -m pytest -q tests/slurm

bench-batch: all
	@$(BENCH_PYTHON) -m bench.batch

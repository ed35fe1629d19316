# make bench-view [TRACE=FILE]   tdview against trace-cmd, and on that trace ten times over; make bench has the first

.PHONY: bench-view

# tdview is the only program that speaks HTTP.
$(BUILD)/bin/tdview: private EXTRA_LIBS = $(shell $(PKG_CONFIG) --libs libmicrohttpd)

bench-view: all $$(addprefix $(BUILD)/bench/ten-times-,$$(notdir $$(firstword $$(TRACE))))
	@$(BENCH_PYTHON) -m bench.view $(firstword $(TRACE)) $(filter %.dat,$^)

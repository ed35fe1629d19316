# make fuzz        run each libFuzzer target for FUZZ_SECONDS under ASan and UBSan; make fuzz-NAME runs one
#
# A target is tests/fuzz/NAME_fuzz.c, seeded by the function NAME in tests/fuzz/seeds.py. Keep an input that
# found a fault in tests/fuzz/findings/NAME/. "make test" runs every target on its seeds, its findings and a
# few mutations of them, through tests/fuzz/mutate.c, which needs no libFuzzer.

FUZZ_NAMES := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SECONDS ?= 600
FUZZ_BUILD := $(BUILD)/fuzz

.PHONY: fuzz fuzz-build $(FUZZ_NAMES:%=fuzz-%)

$(BUILD)/tests/mutate-%: $(call objects,tests/fuzz/%_fuzz.c tests/fuzz/mutate.c tests/fuzz/support.c) $(LIBRARY)
	$(LINK)

test test-tools: $(FUZZ_NAMES:%=$(BUILD)/tests/mutate-%)

$(BUILD)/tests/fuzz-%: private TD_LDFLAGS += -fsanitize=fuzzer
$(BUILD)/tests/fuzz-%: $(call objects,tests/fuzz/%_fuzz.c tests/fuzz/support.c) $(LIBRARY)
	$(LINK)

fuzz-build:
	$(MAKE) --no-print-directory BUILD=$(FUZZ_BUILD) CC=clang \
		CFLAGS='-O1 -g1 -fsanitize=fuzzer-no-link $(SANITIZERS)' $(FUZZ_NAMES:%=$(FUZZ_BUILD)/tests/fuzz-%)

$(FUZZ_NAMES:%=fuzz-%): fuzz-%: fuzz-build
	PYTHONPATH=tests $(PYTHON) tests/fuzz/seeds.py $* $(FUZZ_BUILD)/corpus/$*
	$(FUZZ_BUILD)/tests/fuzz-$* -max_total_time=$(FUZZ_SECONDS) -timeout=30 -rss_limit_mb=3072 \
		-artifact_prefix=$(FUZZ_BUILD)/$*- $(FUZZ_BUILD)/corpus/$*

fuzz: $(FUZZ_NAMES:%=fuzz-%)

# make test            Criterion suites, then the tools end to end
# make test-sanitized  the same under ASan and UBSan, built in its own folder
# make test-races      what uses several threads, under ThreadSanitizer
# make test-old-sqlite OLD_SQLITE=DIR  the tools, on the libsqlite3.so.0 in DIR/lib
# UNIT_ARGS and PYTEST_ARGS pick tests: UNIT_ARGS='--filter base/*', PYTEST_ARGS=tests/e2e/test_import.py

.PHONY: test test-unit test-tools test-sanitized test-races test-old-sqlite

# A folder with more recordings, in traces/, counters/ and public/. Tests of what is not there are skipped.
export TD_CORPUS ?= $(abspath ../shared)
export TD_BUILD := $(abspath $(BUILD))
export PYTHONDONTWRITEBYTECODE := 1

PYTEST_ARGS ?= -n auto
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

# Criterion finds its tests in sections that nothing refers to, so the linker must keep them.
$(BUILD)/tests/unit: private EXTRA_LIBS = -Wl,--no-gc-sections $(shell $(PKG_CONFIG) --libs criterion)
$(BUILD)/tests/unit: $(call objects,$(wildcard tests/unit/*.c tests/support/*.c)) $(LIBRARY)
	$(LINK)

test-unit: $(BUILD)/tests/unit
	$< $(UNIT_ARGS)

test-tools: all
	$(PYTHON) -m pytest -q $(PYTEST_ARGS)

test: all $(BUILD)/tests/unit
	$(BUILD)/tests/unit $(UNIT_ARGS)
	$(PYTHON) -m pytest -q $(PYTEST_ARGS)

# A sanitizer's exit code must not pass for one of the tools' own.
test-sanitized:
	TD_SANITIZED=1 ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 \
		$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized CFLAGS='-Og -g1 $(SANITIZERS)' test

# ThreadSanitizer cannot start among the widely randomised addresses of recent kernels.
test-races:
	TD_SANITIZED=1 TSAN_OPTIONS=exitcode=99 setarch --addr-no-randomize $(MAKE) --no-print-directory \
		BUILD=$(BUILD)/races CFLAGS='-Og -g1 -fsanitize=thread' PYTEST_ARGS='-n auto tests/e2e/test_parallel.py' test-tools

test-old-sqlite: all
	TD_OLD_SQLITE='$(abspath $(OLD_SQLITE))' $(PYTHON) -m pytest -q tests/old_sqlite

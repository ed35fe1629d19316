# make lint     clang-format, clang-tidy, shellcheck, flake8, mypy, tsc and eslint; only changed C files are tidied again
# make format   rewrite the C files in the house layout

.PHONY: lint lint-format lint-scripts lint-pages format

SOURCE_FOLDERS := $(wildcard include libanalyze tools samples tests python scripts .ci)
C_FILES = $(shell find $(SOURCE_FOLDERS) -name '*.[ch]')
SHELL_SCRIPTS = $(shell grep -rlIE '^.!/(usr/)?bin/(env )?(ba)?sh|^. shellcheck shell=' $(SOURCE_FOLDERS))
PYTHON_FILES = $(shell find $(SOURCE_FOLDERS) -name '*.py')

lint: lint-format lint-scripts lint-pages \
	$$(patsubst %.c,$(BUILD)/tidy/%.ok,$$(filter-out %.bpf.c,$$(filter %.c,$$(C_FILES))))

lint-format:
	@clang-format --dry-run -Werror $(C_FILES)

lint-scripts:
	@shellcheck $(SHELL_SCRIPTS)
	@$(PYTHON) -m flake8 $(PYTHON_FILES)
	@MYPYPATH=python $(PYTHON) -m mypy $(filter-out tests/%,$(PYTHON_FILES))

# A Node from elsewhere than the distribution does not look for the distribution's modules.
lint-pages: export NODE_PATH := $(NODE_PATH):/usr/share/nodejs
lint-pages:
	@tsc --project tsconfig.json
	@eslint --format unix --max-warnings 0 libanalyze

# The analyzer's default depth would take most of CI's time.
TIDY_FLAGS := -Werror -Xclang -analyzer-config -Xclang max-nodes=8000

$(BUILD)/tidy/%.ok: %.c .clang-tidy
	$(call say,TIDY) clang-tidy --quiet --checks='clang-diagnostic-*' $< -- $(call includes_for,$<) \
		$(TD_CFLAGS) $(TIDY_FLAGS) >$@.log 2>&1 || { cat $@.log; false; }
	@touch $@

format:
	@clang-format -i $(C_FILES)

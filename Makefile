# make               build the tools into build/bin and the libraries into build/lib
# make setup demo    install missing packages, build, and show a sample
# make setup test    likewise, and run the tests
# The files in mk/ hold the other goals.

VERSION := 1.1.1
SOVERSION := 1

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)

ifneq ($(filter setup,$(MAKECMDGOALS)),)
# The other goals run in a second make, which finds the packages that this one installed.
GOALS := $(filter-out setup,$(MAKECMDGOALS))
.PHONY: $(MAKECMDGOALS)
setup:
	@scripts/install-packages build $(or $(GOALS),test)
	$(if $(GOALS),@$(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc)) $(GOALS))
$(GOALS): setup
	@:
else

MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:
.PHONY: all clean
all:

include mk/build.mk
include $(filter-out mk/build.mk,$(sort $(wildcard mk/*.mk)))

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
endif

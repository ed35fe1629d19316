# libtdrecord, which counts live, and what links it: nothing else needs libpfm4 or libbpf.

BPF_CC ?= clang

ifneq ($(filter-out clean uninstall,$(or $(MAKECMDGOALS),all)),)
# libpfm4 has no pkg-config module.
RECORD_MISSING := $(if $(shell $(CC) $(CPPFLAGS) -E -include perfmon/pfmlib.h -xc /dev/null >/dev/null 2>&1 \
	&& echo found),,libpfm4-dev) $(if $(shell command -v $(BPF_CC)),,clang)
ifneq ($(strip $(RECORD_MISSING)),)
$(error Missing packages: $(strip $(RECORD_MISSING)). "make setup" installs them on Debian and Ubuntu)
endif
RECORD_LIBS := -lpfm $(shell $(PKG_CONFIG) --libs libbpf)
endif

RECORD_OBJECTS := $(call objects,$(filter-out %.bpf.c,$(sort $(wildcard libanalyze/record/*.c)))) \
	$(BUILD)/obj/built_in_object.o
RECORD_LIBRARY := $(BUILD)/lib/libtdrecord.a
SHARED_RECORD_LIBRARY := $(BUILD)/lib/libtdrecord.so
RECORDERS := $(BUILD)/bin/tdstat $(BUILD)/samples/regions $(BUILD)/tests/unit

all: $(RECORD_LIBRARY) $(SHARED_RECORD_LIBRARY)

# The BPF target has no system headers of its own; the kernel's are in the host's multiarch folder.
$(BUILD)/obj/%.bpf.o: %.bpf.c
	$(call say,BPF) $(BPF_CC) -O2 -g -target bpf -Wall -fdebug-prefix-map=$(CURDIR)=. $(MODULE_CFLAGS) \
		-idirafter /usr/include/$(shell $(CC) -print-multiarch) -c -o $@ $<

$(BUILD)/obj/built_in_object.c: $(BUILD)/obj/libanalyze/record/count.bpf.o
	$(call say,EMBED) { echo '#include "record/bpf_object.h"'; \
		echo 'const unsigned char td_built_in_object[] = {'; \
		od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g'; \
		echo '}; const size_t td_built_in_object_size = sizeof(td_built_in_object);'; } >$@

$(BUILD)/obj/built_in_object.o: $(BUILD)/obj/built_in_object.c $(BUILD)/obj/flags
	$(COMPILE)

$(RECORD_LIBRARY): $(RECORD_OBJECTS)
	$(ARCHIVE)

$(SHARED_RECORD_LIBRARY).$(VERSION): private TD_LDFLAGS += -shared -Wl,-soname,libtdrecord.so.$(SOVERSION) \
	-Wl,--version-script=libanalyze/record/libtdrecord.map
$(SHARED_RECORD_LIBRARY).$(VERSION): private EXTRA_LIBS = $(RECORD_LIBS)
$(SHARED_RECORD_LIBRARY).$(VERSION): $(RECORD_OBJECTS) $(LIBRARY) libanalyze/record/libtdrecord.map
	$(LINK)

# libtdanalyze is named again, as libtdrecord uses it.
$(RECORDERS): private RECORDER_LIBS = $(RECORD_LIBRARY) $(LIBRARY) $(RECORD_LIBS)
$(RECORDERS): $(RECORD_LIBRARY)

# What the live tests count, and load. The child is not sanitized, as that would add faults of its own.
$(BUILD)/tests/touch_pages: tests/programs/touch_pages.c
	$(call say,CC) $(CC) -O1 -D_GNU_SOURCE $(WARNINGS) -pthread -o $@ $<

test test-tools: $(BUILD)/tests/touch_pages $(BUILD)/obj/tests/programs/members.bpf.o

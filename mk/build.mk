# The library, the tools and the example programs. New source files are found by their folder.

# pkg-config module=Debian package
MODULES := sqlite3=libsqlite3-dev libtraceevent=libtraceevent-dev libtracecmd=libtracecmd-dev \
	libzstd=libzstd-dev zlib=zlib1g-dev libdw=libdw-dev libelf=libelf-dev libseccomp=libseccomp-dev \
	libedit=libedit-dev jansson=libjansson-dev yaml-0.1=libyaml-dev libbpf=libbpf-dev \
	icu-uc=libicu-dev icu-i18n=libicu-dev libarchive=libarchive-dev libpcre2-8=libpcre2-dev libmicrohttpd=libmicrohttpd-dev
module_name = $(firstword $(subst =, ,$1))
MODULE_NAMES := $(foreach module,$(MODULES),$(call module_name,$(module)))
LIBRARY_MODULES := $(filter-out libedit libbpf libmicrohttpd,$(MODULE_NAMES))

ifneq ($(filter-out clean uninstall,$(or $(MAKECMDGOALS),all)),)
ifeq ($(shell $(PKG_CONFIG) --exists $(MODULE_NAMES) 2>/dev/null && echo found),)
MISSING := $(if $(shell command -v $(PKG_CONFIG)),,pkg-config) $(foreach module,$(MODULES),$(if \
	$(shell $(PKG_CONFIG) --exists $(call module_name,$(module)) 2>/dev/null && echo found),,\
	$(lastword $(subst =, ,$(module)))))
$(error Missing packages: $(sort $(MISSING)). "make setup" installs them on Debian and Ubuntu)
endif
ifeq ($(shell $(PKG_CONFIG) --atleast-version=3.31 sqlite3 && echo found),)
$(error SQLite $(shell $(PKG_CONFIG) --modversion sqlite3) is too old: tdtools needs 3.31 or later)
endif
MODULE_CFLAGS := $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(MODULE_NAMES)))
LIBRARY_LIBS := $(shell $(PKG_CONFIG) --libs $(LIBRARY_MODULES)) -lm
endif

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
# Tools and examples get the public headers only.
includes_for = -Iinclude $(if $(filter tools/% samples/%,$1),-Itools,-Ilibanalyze -Itests)
TD_CFLAGS := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DTD_VERSION='"$(VERSION)"' $(WARNINGS) \
	$(MODULE_CFLAGS) -pthread -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections
# A wide load of what was just stored piecemeal stalls, and the import passes small structs all the time.
TD_CFLAGS += -fno-tree-slp-vectorize
TD_LDFLAGS := -pthread -Wl,--as-needed -Wl,--gc-sections

# V=1 shows the commands.
say = $(if $(V),,@printf '  %-6s %s\n' $1 $@;) mkdir -p $(@D);
COMPILE = $(call say,CC) $(CC) $(call includes_for,$<) $(TD_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<
LINK = $(call say,LINK) $(CC) $(CFLAGS) $(TD_LDFLAGS) $(LDFLAGS) -o $@ \
	$(filter %.o,$^) $(filter %.a,$^) $(RECORDER_LIBS) $(EXTRA_LIBS) $(LIBRARY_LIBS) $(LDLIBS)
ARCHIVE = $(call say,AR) rm -f $@; $(AR) rcs $@ $(filter %.o,$^)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$1)

# Rewritten only when its text changes, so that other flags or a removed file rebuild what they touch.
define remember
ifneq ($$(file <$(BUILD)/obj/$1),$$(strip $$($2)))
$$(shell mkdir -p $(BUILD)/obj)
$$(file >$(BUILD)/obj/$1,$$(strip $$($2)))
endif
endef

LIBRARY_SOURCES := $(filter-out libanalyze/record/% libanalyze/extension/%,\
	$(sort $(wildcard libanalyze/*/*.c libanalyze/*/*/*.c)))
EMBEDDED := $(sort $(wildcard schemas/*.* schemas/*/*.* libanalyze/*/*.css libanalyze/*/*.js \
	libanalyze/*/page/*.* libanalyze/*/page/*/*.*))
LIBRARY_OBJECTS := $(call objects,$(LIBRARY_SOURCES)) $(BUILD)/obj/embedded.o
LIBRARY := $(BUILD)/lib/libtdanalyze.a
SHARED_LIBRARY := $(BUILD)/lib/libtdanalyze.so
TOOLS := $(patsubst tools/%.c,$(BUILD)/bin/%,$(wildcard tools/*.c))
EXAMPLES := $(patsubst samples/%.c,$(BUILD)/samples/%,$(wildcard samples/*.c))

ALL_FLAGS := $(CC) $(TD_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)
ALL_FILES := $(LIBRARY_SOURCES) $(EMBEDDED)
$(eval $(call remember,flags,ALL_FLAGS))
$(eval $(call remember,files,ALL_FILES))

all: $(TOOLS) $(LIBRARY) $(SHARED_LIBRARY) $(EXAMPLES)

$(BUILD)/obj/%.o: %.c $(BUILD)/obj/flags
	$(COMPILE)

$(BUILD)/obj/embedded.c: $(EMBEDDED) scripts/embed $(BUILD)/obj/files
	$(call say,EMBED) scripts/embed $(EMBEDDED) >$@

$(BUILD)/obj/embedded.o: $(BUILD)/obj/embedded.c $(BUILD)/obj/flags
	$(COMPILE)

$(LIBRARY): $(LIBRARY_OBJECTS)
	$(ARCHIVE)

$(SHARED_LIBRARY).$(VERSION): private TD_LDFLAGS += -shared -Wl,-soname,libtdanalyze.so.$(SOVERSION) \
	-Wl,--version-script=libanalyze/libtdanalyze.map
$(SHARED_LIBRARY).$(VERSION): $(LIBRARY_OBJECTS) libanalyze/libtdanalyze.map
	$(LINK)

$(BUILD)/lib/lib%.so: $(BUILD)/lib/lib%.so.$(VERSION)
	$(call say,LN) ln -sf $(<F) $@.$(SOVERSION); ln -sf $(<F) $@

$(BUILD)/bin/tdsql: private EXTRA_LIBS = $(shell $(PKG_CONFIG) --libs libedit)

# A tool is tools/NAME.c, with any more of its own files in tools/NAME/.
$(BUILD)/bin/%: $(BUILD)/obj/tools/%.o $$(call objects,$$(wildcard tools/$$*/*.c tools/cli/*.c)) $(LIBRARY)
	$(LINK)

$(BUILD)/samples/%: $(BUILD)/obj/samples/%.o $(LIBRARY)
	$(LINK)

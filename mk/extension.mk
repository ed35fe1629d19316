# tdsqlite.so, the SQL functions for any SQLite client. A client may have its own copy of SQLite, and two
# copies must not share a connection. So what calls SQLite is compiled again, to call it through the client,
# and the link fails if anything still needs libsqlite3.

EXTENSION := $(BUILD)/lib/tdsqlite.so
EXTENSION_SOURCES := $(wildcard libanalyze/extension/*.c libanalyze/sql/*.c libanalyze/sql/*/*.c)
# What those may use. The linker takes from this archive before it looks in the library.
EXTENSION_SUPPORT := $(wildcard libanalyze/symbol/*.c libanalyze/symbol/*/*.c libanalyze/print/*.c \
	libanalyze/model/*.c) libanalyze/model/database/derived.c libanalyze/model/database/selection.c \
	libanalyze/store/sql.c libanalyze/store/table_scan.c
extension_objects = $(patsubst %.c,$(BUILD)/obj/extension/%.o,$1)

all: $(EXTENSION)

$(BUILD)/obj/extension/%.o: private TD_CFLAGS += -DTD_SQLITE_EXTENSION
$(BUILD)/obj/extension/%.o: %.c $(BUILD)/obj/flags
	$(COMPILE)

$(BUILD)/obj/extension/support.a: $(call extension_objects,$(EXTENSION_SUPPORT)) $(BUILD)/obj/files
	$(ARCHIVE)

$(BUILD)/tidy/libanalyze/extension/%.ok: private TD_CFLAGS += -DTD_SQLITE_EXTENSION

# Clang leaves a sanitizer's runtime for the program to bring.
$(EXTENSION): private TD_LDFLAGS += -shared -Wl,--version-script=libanalyze/extension/tdsqlite.map \
	$(if $(findstring -fsanitize,$(CFLAGS)),,-z defs)
$(EXTENSION): private LIBRARY_LIBS := $(filter-out -lsqlite3,$(LIBRARY_LIBS))
$(EXTENSION): $(call extension_objects,$(EXTENSION_SOURCES)) $(BUILD)/obj/extension/support.a $(LIBRARY) \
	libanalyze/extension/tdsqlite.map
	$(LINK)

# make install, make uninstall   with PREFIX, DESTDIR and the folders below
# make deb                       a Debian package in the build folder
# make test-install              install from a clone that is then deleted, and use the result

.PHONY: install uninstall deb test-install

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
PYTHONDIR ?= $(shell $(PYTHON) scripts/python_folder.py '$(PREFIX)' 2>/dev/null || \
	echo '$(PREFIX)/lib/python3/site-packages')

LIBRARY_NAMES := tdanalyze tdrecord
TOOL_NAMES := $(notdir $(TOOLS))
MAN_PAGES := $(TOOL_NAMES:%=$(BUILD)/man/%.1)
COMPLETIONS := $(TOOL_NAMES:%=$(BUILD)/completion/%)
HEADERS := $(wildcard include/td/*.h)
PYTHON_MODULE := $(wildcard python/tdtools/*.py python/tdtools/py.typed)
MANUAL := $(wildcard docs/*.*)
# The guide's trace is installed with the sample programs, so that it can be followed without the source tree.
GUIDE_TRACE := samples/traces/inversion.dat
SAMPLE_PROGRAMS := $(wildcard samples/*.c samples/*.py)

$(BUILD)/man/%.1: $(BUILD)/bin/%
	$(call say,MAN) $< --print-man >$@

$(BUILD)/completion/%: $(BUILD)/bin/%
	$(call say,GEN) $< --print-completion >$@

tdanalyze_pc = 'Description: Import and analyse Linux kernel traces' \
	'Libs.private: $(strip $(LIBRARY_LIBS)) -pthread'
tdrecord_pc = 'Description: Count events in running code' 'Requires: tdanalyze' \
	'Libs.private: $(strip $(RECORD_LIBS))'

# The loader does not search most prefixes, so a program built against one of those is told where to look.
comma := ,
RUN_PATH = $(if $(filter /usr /usr/local,$(PREFIX)),, -Wl$(comma)-rpath$(comma)$${libdir})

define install_library
	install -m 644 $(BUILD)/lib/lib$1.a $(BUILD)/lib/lib$1.so.$(VERSION) '$(DESTDIR)$(LIBDIR)'
	ln -sf lib$1.so.$(VERSION) '$(DESTDIR)$(LIBDIR)/lib$1.so.$(SOVERSION)'
	ln -sf lib$1.so.$(VERSION) '$(DESTDIR)$(LIBDIR)/lib$1.so'
	printf '%s\n' 'prefix=$(PREFIX)' 'libdir=$(LIBDIR)' 'includedir=$(INCLUDEDIR)' '' 'Name: $1' \
		'Version: $(VERSION)' 'Cflags: -I$${includedir}' 'Libs: -L$${libdir}$(RUN_PATH) -l$1' $($1_pc) | \
		install -D -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/$1.pc'

endef

REFRESH_LOADER = $(if $(DESTDIR)$(RUN_PATH),,-ldconfig)

install: all $(MAN_PAGES) $(COMPLETIONS)
	install -D -m 755 -t '$(DESTDIR)$(BINDIR)' $(TOOLS)
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $(EXTENSION)
	$(foreach library,$(LIBRARY_NAMES),$(call install_library,$(library)))
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/td' $(HEADERS)
	install -D -m 644 -t '$(DESTDIR)$(DATADIR)/man/man1' $(MAN_PAGES)
	install -D -m 644 -t '$(DESTDIR)$(DATADIR)/bash-completion/completions' $(COMPLETIONS)
	install -D -m 644 -t '$(DESTDIR)$(DATADIR)/doc/tdtools' README.md CHANGELOG.md LICENSE
	install -D -m 644 -t '$(DESTDIR)$(DATADIR)/doc/tdtools/docs' $(MANUAL)
	install -D -m 644 -t '$(DESTDIR)$(DATADIR)/doc/tdtools/samples' $(SAMPLE_PROGRAMS)
	install -D -m 644 -t '$(DESTDIR)$(DATADIR)/doc/tdtools/samples/traces' $(GUIDE_TRACE)
	install -D -m 644 -t '$(DESTDIR)$(PYTHONDIR)/tdtools' $(PYTHON_MODULE)
	echo '$(LIBDIR)' | install -m 644 /dev/stdin '$(DESTDIR)$(PYTHONDIR)/tdtools/library-folder'
	$(REFRESH_LOADER)

# Each of the files $2 in the installed folder $1.
installed = $(foreach file,$(notdir $2),'$(DESTDIR)$1/$(file)')

uninstall:
	rm -f $(call installed,$(BINDIR),$(TOOLS)) $(call installed,$(INCLUDEDIR)/td,$(HEADERS)) \
		$(call installed,$(LIBDIR),$(EXTENSION) $(foreach suffix,a so so.$(SOVERSION) so.$(VERSION),\
			$(LIBRARY_NAMES:%=lib%.$(suffix)))) \
		$(call installed,$(LIBDIR)/pkgconfig,$(LIBRARY_NAMES:%=%.pc)) \
		$(call installed,$(DATADIR)/man/man1,$(MAN_PAGES)) \
		$(call installed,$(DATADIR)/bash-completion/completions,$(COMPLETIONS))
	rm -rf '$(DESTDIR)$(DATADIR)/doc/tdtools' '$(DESTDIR)$(PYTHONDIR)/tdtools'
	-rmdir '$(DESTDIR)$(INCLUDEDIR)/td'
	$(REFRESH_LOADER)

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) --no-print-directory install DESTDIR=$(abspath $(BUILD))/deb/debian/tdtools PREFIX=/usr \
		LIBDIR=/usr/lib/$$(dpkg-architecture -qDEB_HOST_MULTIARCH) PYTHONDIR=/usr/lib/python3/dist-packages
	scripts/pack-deb $(BUILD)/deb $(VERSION) $(abspath $(BUILD))

test-install:
	tests/install/from-clone

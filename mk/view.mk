# tdview is the only program that speaks HTTP.

$(BUILD)/bin/tdview: private EXTRA_LIBS = $(shell $(PKG_CONFIG) --libs libmicrohttpd)

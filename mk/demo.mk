# make demo   import a sample with a priority inversion in it, and find that

.PHONY: demo

DEMO := $(BUILD)/demo
show = @printf '\n\033[1m$$ %s\033[0m\n' "$1" | { [ -t 1 ] && [ -z "$$NO_COLOR" ] && cat || sed 's/.\[[01]m//g'; }; \
	cd $(DEMO) && PATH="$(abspath $(BUILD))/bin:$$PATH" $1

demo: all
	@rm -rf $(DEMO); mkdir -p $(DEMO); cp samples/traces/inversion.dat $(DEMO)/trace.dat
	$(call show,tdimport trace.dat)
	$(call show,tdlat trace.db --limit 5)
	$(call show,tdwhy trace.db --comm inv-high)
	$(call show,tdreport trace.db -o report.html)
	@printf '\nOpen $(DEMO)/report.html in a browser. The tools are in $(BUILD)/bin; each has --help.\n'

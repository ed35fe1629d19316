# make test-browser   tdview, the HTML report and the flame graph, in headless Chromium ($CHROMIUM names another)

.PHONY: test-browser

test-browser: all
	$(PYTHON) -m pytest -q tests/browser

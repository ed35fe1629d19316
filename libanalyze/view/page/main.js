// Starts the page: the CPUs are drawn first, and all that needs the threads follows.
import { ask, beBusy, watchServer } from "./api.js";
import { fill, find, make } from "./dom.js";
import { startKeys } from "./keys.js";
import { startEvents } from "./panels/events.js";
import { startFindings } from "./panels/findings.js";
import { startLatency } from "./panels/latency.js";
import { goTo } from "./panels/places.js";
import { startSelection } from "./panels/selection.js";
import { startSql } from "./panels/sql.js";
import { startTabs } from "./panels/tabs.js";
import { startWhy } from "./panels/why.js";
import { change, on, state, wholeTrace } from "./state.js";
import { startTheme, toggleTheme } from "./theme.js";
import { loadMachines, loadThreads, machines } from "./trace.js";
import { buildCatalog } from "./tracks/catalog.js";
import { startLoading } from "./tracks/data.js";
import { arrange, startLayout } from "./tracks/layout.js";
import { onDrag, startPointer } from "./tracks/pointer.js";
import { loadOverview } from "./tracks/rulers.js";
import { startPainting } from "./tracks/timeline.js";
import { followHistory, readLink } from "./url.js";

function startPlotting() {
	const input = find("#plot", HTMLInputElement);
	input.addEventListener("focus", async () => {
		/** @type {string[][]} */
		const fields = await ask("fields").catch(() => []);
		const list = find("#fields", HTMLElement);
		fields.forEach((field) => list.append(make("option", { value: field.join(".") })));
	}, { once: true });
	find("#plot-form", HTMLFormElement).addEventListener("submit", (event) => {
		event.preventDefault();
		const match = /^(host\/)?([^,]+)$/.exec(input.value.trim());
		if (match)
			change({ pins: [...new Set([...state.pins, `${match[1] || ""}plot:${match[2]}`])] });
		input.value = "";
	});
}

function startControls() {
	const name = machines[0].name.replace(/.*\//, ""), search = find("#search", HTMLInputElement);
	document.title = `${name} - tdview`;
	Object.assign(find("#title", HTMLElement), { textContent: name, title: machines[0].name });
	search.addEventListener("input", () => change({ search: search.value }));
	on(["search"], () => { search.value = state.search; });
	find("#whole", HTMLElement).addEventListener("click", () => change({ view: wholeTrace() }));
	find("#theme", HTMLElement).addEventListener("click", toggleTheme);
	find("#show-help", HTMLElement).addEventListener("click", () => find("#help", HTMLDialogElement).showModal());
	onDrag(find("#divider", HTMLElement), () => {
		const height = find("#panels", HTMLElement).clientHeight;
		return { drag: ({ y }) =>
			document.documentElement.style.setProperty("--panels", `${Math.max(height - y, 0)}px`) };
	});
	startPlotting();
}

async function start() {
	startTheme();
	await loadMachines();
	startControls();
	change({ view: readLink().view });
	buildCatalog();
	startPainting();
	startLayout();
	startLoading();
	startPointer();
	startKeys();
	startTabs();
	watchServer();
	await Promise.all([loadOverview(), loadRest()]);
}

async function loadRest() {
	await Promise.all(machines.map(loadThreads));
	buildCatalog();
	arrange();
	goTo({ ...readLink(), view: state.view, search: state.search || readLink().search });
	for (const startPanel of [startSelection, startWhy, startFindings, startLatency, startEvents, startSql])
		startPanel();
	followHistory();
}

const done = beBusy();
start().catch((error) => {
	const alert = find("#alert", HTMLElement);
	if (alert.hidden)
		fill(alert, error.message);
	alert.hidden = false;
}).finally(done);

// The rows of tdlat. Each leads to its longest sample.
import { Outlet, ask } from "../api.js";
import { aside, fill, find, make } from "../dom.js";
import { change, on, state } from "../state.js";
import { timeText } from "../time.js";
import { tableOf } from "./places.js";
import { formOf } from "./tabs.js";

export function startLatency() {
	const form = formOf("latency"), outlet = new Outlet(find("#latency .result", HTMLElement));
	let asked = "";

	function listKinds() {
		fill(find("#latency [name=kind]", HTMLSelectElement), ...form.machine().latencyKinds.map(({ name, summary }) =>
			make("option", { value: name }, `${name}: ${summary}`)));
	}

	function update() {
		const machine = form.machine(), kind = form.value("kind"), { from, to } = state.view;
		const window = form.value("inView") ? { from: timeText(from), to: timeText(to) } : {};
		const parameters = { machine: machine.key, kind, worst: form.value("worst"), ...window };
		if (state.tab !== "latency" || asked === JSON.stringify(parameters))
			return;
		asked = JSON.stringify(parameters);
		if (!kind)
			return outlet.show(aside("The trace lacks the events that tdlat needs."));
		outlet.load("Measuring…", async (signal) =>
			tableOf(await ask("latency", parameters, signal), machine, { hide: ["utid"], more: { kind } }));
	}

	form.element.addEventListener("change", (event) => {
		if (/** @type {HTMLSelectElement} */ (event.target).name === "machine")
			listKinds();
		update();
	});
	form.button("track").addEventListener("click", () => form.value("kind") &&
		change({ pins: [...new Set([...state.pins, `${form.machine().prefix}kind:${form.value("kind")}`])] }));
	on(["tab"], update); // not the view, which a click on a row changes
	listKinds();
	update();
}

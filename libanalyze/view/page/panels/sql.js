// The SQL box. A query runs on the server, which stops it when its request is dropped.
import { Outlet, ask } from "../api.js";
import { aside, find } from "../dom.js";
import { state } from "../state.js";
import { timeText } from "../time.js";
import { tableOf } from "./places.js";
import { formOf } from "./tabs.js";

export function startSql() {
	const form = formOf("sql"), outlet = new Outlet(find("#sql .result", HTMLElement)), cancel = form.button("cancel");

	async function run() {
		const machine = form.machine(), { from, to } = state.view;
		const parameters = { machine: machine.key, sql: form.value("sql"), from: timeText(from), to: timeText(to) };
		cancel.disabled = false;
		if (await outlet.load("Running…", async (signal) => tableOf(await ask("sql", parameters, signal), machine)))
			cancel.disabled = true;
	}

	form.element.addEventListener("submit", run);
	form.element.addEventListener("keydown",
		(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run());
	cancel.addEventListener("click", () => {
		outlet.show(aside("Cancelled."));
		cancel.disabled = true;
	});
	outlet.show(aside("Give one SELECT, or a saved query such as @longest-waits. " +
		":from and :to are the edges of the view. " +
		"A row that has ts, and perhaps dur, utid, pid or cpu, leads to its place."));
}

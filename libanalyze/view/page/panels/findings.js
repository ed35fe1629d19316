// What tdwhy finds wrong in the trace, each with a link to its place.
import { Outlet, ask, named } from "../api.js";
import { aside, button, find, make } from "../dom.js";
import { parseTime } from "../time.js";
import { machines } from "../trace.js";
import { linkTo } from "../url.js";
import { goTo, periodOf, placeOf } from "./places.js";
import { explainWorst } from "./why.js";

/**
 * A finding whose command asks tdwhy about a delay opens with that explanation.
 * @param {Record<string, any>} finding
 */
function placeOfFinding(finding) {
	const place = placeOf(machines[0], { ts: finding.ts, dur: finding.dur, pid: finding.pid, cpu: finding.cpu });
	const match = /^tdwhy .* --pid (\d+) --at (\S+)/.exec(finding.command || "");
	if (match && !Number.isNaN(parseTime(match[2])))
		return { ...place, why: { machine: "", pid: Number(match[1]), from: parseTime(match[2]) }, tab: "why" };
	const period = periodOf(finding);
	return period && period.to > period.from ? { ...place, selection: null, range: { ...period, track: "" } } : place;
}

/** @param {Record<string, any>} finding */
export function findingOf(finding) {
	const words = finding.kind.replace(/_/g, " ").replace(/\b(cpu|irq|rt|d)\b/g,
		(/** @type {string} */ word) => word.toUpperCase());
	const link = make("a", { href: linkTo(placeOfFinding(finding)) }, words[0].toUpperCase() + words.slice(1));
	link.addEventListener("click", (event) => {
		if (event.ctrlKey || event.metaKey || event.shiftKey)
			return;
		event.preventDefault();
		goTo(placeOfFinding(finding));
	});
	return make("div", { class: `finding ${finding.severity}` }, make("p", {}, link, finding.text),
		aside(finding.evidence));
}

export function startFindings() {
	new Outlet(find("#findings", HTMLElement)).load("Looking for known kinds of trouble…", async (signal) => {
		/** @type {import("../api.js").Table} */
		const table = await ask("findings", {}, signal);
		return [
			...table.rows.map((row) => findingOf(named(table, row))),
			!table.rows.length && make("p", {}, "None of the known kinds of trouble shows in what was recorded."),
			machines[0].has.includes("cpu") && make("p", {}, button("Explain the worst delay", explainWorst)),
			...table.notes.map(aside),
		];
	});
}

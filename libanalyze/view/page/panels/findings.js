// What tdwhy finds wrong in the trace, each with a link to its place.
import { ask, named } from "../api.js";
import { aside, button, fill, find, make } from "../dom.js";
import { around } from "../state.js";
import { parseTime, timeText } from "../time.js";
import { machines } from "../trace.js";
import { linkTo } from "../url.js";
import { goTo, periodOf, placeOf } from "./places.js";
import { explainWorst } from "./why.js";

/** @typedef {Record<string, any>} Finding */

const EVENTS_IN_A_PART = 12e6; // the search takes memory in proportion to what it covers
const SEVERITIES = ["critical", "warning", "info"];

/**
 * What a finding's command asks tdwhy, if it does.
 * @param {string} command
 * @returns {import("../state.js").Question | undefined}
 */
function questionOf(command) {
	const match = /^tdwhy .* --(pid|on-cpu) (\d+) --(?:at|from) ([\d.]+)(?: --to ([\d.]+))?$/.exec(command);
	if (!match)
		return undefined;
	const [, option, number, from, to] = match;
	const subject = option === "pid" ? { pid: Number(number) } : { cpu: Number(number) };
	return { machine: "", ...subject, from: parseTime(from), ...to ? { to: parseTime(to) } : {} };
}

/** @param {Finding} finding */
function placeOfFinding({ ts, dur, pid, cpu, command, delay }) {
	const place = placeOf(machines[0], { ts, dur, pid, cpu }), why = questionOf(command || "");
	if (why) {
		const view = around({ from: why.from, to: why.to || why.from + Number(delay || dur) });
		return { ...place, view, selection: null, why, tab: "why" };
	}
	const period = periodOf({ ts, dur });
	return period && period.to > period.from ? { ...place, range: { ...period, track: "" } } : place;
}

/** @param {Finding} finding */
function present(finding) {
	const words = String(finding.kind).replace(/_/g, " ").replace(/\b(cpu|irq|rt|d)\b/g, (word) => word.toUpperCase());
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

/**
 * The gravest of each cause, among the findings of several parts.
 * @param {Finding[]} findings
 */
function merged(findings) {
	const sorted = [...findings].sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
		a.rank - b.rank || Number(b.dur) - Number(a.dur));
	return sorted.filter((finding, i) => sorted.findIndex(({ cause }) => cause === finding.cause) === i);
}

/**
 * Show what is found as each part of the trace is searched.
 * @param {HTMLElement} panel
 */
async function search(panel) {
	const [{ events, first, last, has }] = machines, parts = Math.max(Math.ceil(events / EVENTS_IN_A_PART), 1);
	const edge = (/** @type {number} */ part) => parts > 1 ? timeText(first + (last - first) * part / parts) : "";
	/** @type {Finding[]} */
	const findings = [];
	const notes = new Set(parts > 1 ? [`The trace was searched in ${parts} parts; each count is of one part.`] : []);
	for (let part = 0; part < parts; part++) {
		const progress = parts > 1 ? `, in part ${part + 1} of ${parts}` : "";
		fill(panel, aside(`Looking for known kinds of trouble${progress}…`), ...merged(findings).map(present));
		/** @type {import("../api.js").Table} */
		const table = await ask("findings", { from: edge(part), to: edge(part + 1) });
		findings.push(...table.rows.map((row, rank) => ({ ...named(table, row), rank })));
		table.notes.forEach((note) => notes.add(note));
	}
	fill(panel, ...(parts > 1 ? merged(findings) : findings).map(present),
		!findings.length && make("p", {}, "None of the known kinds of trouble shows in what was recorded."),
		has.includes("cpu") && make("p", {}, button("Explain the worst delay", explainWorst)),
		...[...notes].map(aside));
}

export function startFindings() {
	const panel = find("#findings", HTMLElement);
	search(panel).catch((error) => fill(panel, make("p", { class: "error" }, error.message)));
}

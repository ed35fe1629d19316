// tdwhy's explanation of one delay: in words here, and as its chain of wakers on the timeline.
import { Outlet, ask, named } from "../api.js";
import { aside, button, find, make } from "../dom.js";
import { announce, around, change, on, state } from "../state.js";
import { durationText, relative, timeText } from "../time.js";
import { machineOf, machines } from "../trace.js";
import { trackOfCpu, trackOfThread } from "../tracks/catalog.js";
import { MAIN, borrow } from "../tracks/layout.js";
import { marks } from "../tracks/marks.js";
import { factsOf, stacksOf } from "./facts.js";
import { makeChoosable } from "./places.js";

/**
 * @typedef {import("../trace.js").Machine} Machine
 * @typedef {import("../tracks/catalog.js").Track} Track
 * @typedef {[offset: number, length: number, part: number]} Segment
 * @typedef {{utid: number | null, table: import("../api.js").Table, parts: Part[], segments: Segment[]}} Answer
 *
 * @typedef {object} Part
 * @property {number} dur
 * @property {string} cause
 * @property {string} label
 * @property {number | null} utid of the thread that took the time
 * @property {number | null} cpu
 * @property {boolean} onHost whether those two are the host's
 * @property {number[]} via the utids of the wakers, the farthest first
 */

const MOST_BORROWED = 8;
/** @type {Record<string, string>} */
const COLORS = {
	thread: "red", irq: "purple", softirq: "purple", nmi: "purple", running: "green", idle: "teal", wake_path: "teal",
	timer: "blue", sleep: "blue", disk: "blue", unknown: "grey",
};

const outlet = new Outlet(find("#why", HTMLElement));

/** @param {Machine} machine @param {Answer} answer */
function subjectOf(machine, { utid, table }) {
	return trackOfThread(machine, utid) || trackOfCpu(machine, named(table, table.rows[0]).cpu);
}

/** @param {Part} part */
function colorOf(part) {
	return COLORS[part.cause] || "orange";
}

/**
 * The tracks on which a part's time was spent: of the thread that took it, and of its CPU.
 * @param {Machine} machine @param {Part} part
 */
function placesOf(machine, part) {
	const where = part.onHost ? machineOf("host") : machine;
	return { thread: trackOfThread(where, part.utid), cpu: trackOfCpu(where, part.cpu) };
}

/**
 * The delayed thread, its wakers from the nearest on, and who took most of the time and where.
 * @param {Machine} machine @param {Answer} answer
 */
function castOf(machine, answer) {
	const large = answer.parts.filter((part) => part.dur >= answer.parts[0].dur / 10);
	const tracks = [
		subjectOf(machine, answer),
		...large.flatMap((part) => part.via.map((utid) => trackOfThread(machine, utid)).reverse()),
		...large.map((part) => placesOf(machine, part).thread),
		...large.map((part) => placesOf(machine, part).cpu),
	];
	return [...new Set(tracks.flatMap((track) => track || []))].slice(0, MOST_BORROWED);
}

/** @param {Machine} machine @param {Answer} answer @param {number} start */
function marksOf(machine, answer, start) {
	/** @type {import("../tracks/marks.js").Marks} */
	const made = { boxes: [], arrows: [] };
	const delayed = subjectOf(machine, answer);
	answer.segments.forEach(([offset, length, index], i) => {
		const part = answer.parts[index],
			box = { lane: MAIN, ts: start + offset, end: start + offset + length, color: colorOf(part) };
		const chain = [...part.via.map((utid) => trackOfThread(machine, utid)), delayed];
		made.boxes.push({ ...box, track: delayed, text: part.label });
		for (const track of new Set([chain[0], placesOf(machine, part).thread]))
			if (track !== delayed)
				made.boxes.push({ ...box, track });
		// Where the next segment's chain is shorter, or another, the threads that have left it woke the next.
		const next = i + 1 < answer.segments.length ? answer.parts[answer.segments[i + 1][2]].via : [];
		for (let link = 0; link < part.via.length && !next.includes(part.via[link]); link++)
			made.arrows.push({ from: { track: chain[link], time: box.end },
				to: { track: chain[link + 1], time: box.end } });
	});
	return made;
}

/**
 * A click on a part zooms to its longest stretch.
 * @param {Machine} machine @param {Answer} answer @param {number} start @param {number} total
 */
function partsTable(machine, answer, start, total) {
	const number = { class: "number" };
	const rows = answer.parts.map((part, index) => {
		const via = part.via.flatMap((utid) => trackOfThread(machine, utid) || []).map((track) =>
			track.title).reverse();
		const row = make("tr", {}, make("td", number, durationText(part.dur)),
			make("td", number, `${(100 * part.dur / total).toFixed(1)}%`),
			make("td", { class: `swatch ${colorOf(part)}` }, part.label), make("td", {}, via.join(" ← ")));
		const [longest] = answer.segments.filter((segment) => segment[2] === index).sort((a, b) => b[1] - a[1]);
		return longest ? makeChoosable(row, () =>
			change({ view: around({ from: start + longest[0], to: start + longest[0] + longest[1] }) })) : row;
	});
	const head = make("tr", {}, make("th", number, "time"), make("th", number, "share"),
		make("th", {}, "where it went"),
		make("th", {}, answer.parts.some((part) => part.via.length) ? "through the wakers" : ""));
	return make("table", {}, make("thead", {}, head), make("tbody", {}, ...rows));
}

/** @param {Machine} machine @param {Answer} answer */
function present(machine, answer) {
	const delay = named(answer.table, answer.table.rows[0]), ts = relative(delay.ts), end = ts + Number(delay.dur);
	marks.why = { ts, end, ...marksOf(machine, answer, ts) };
	borrow(castOf(machine, answer));
	announce("marks");
	const fit = () => change({ view: around({ from: ts, to: end }) });
	if (fitNext)
		fit();
	fitNext = false;
	const facts = [["reason", delay.reason],
		["culprit", delay.culprit_comm && `${delay.culprit_comm} (${delay.culprit_pid})`],
		["blocked in", delay.blocked_in], ["quality", delay.quality]].filter(([, value]) => typeof value === "string");
	return [make("div", { class: "columns" },
		make("div", { class: "prose" },
			make("div", { class: "actions" }, make("h2", {}, delay.headline), button("Zoom to it", fit),
				button("Close", () => change({ why: null }))),
			make("p", { class: "verdict" }, delay.verdict),
			factsOf(facts),
			...delay.findings.map((/** @type {any} */ finding) => aside(finding.evidence)),
			...answer.table.notes.map(aside),
			make("code", { class: "command" }, delay.command)),
		partsTable(machine, answer, ts, end - ts), ...stacksOf(delay))];
}

let fitNext = false;

/**
 * Ask, and zoom to the delay when its answer comes.
 * @param {import("../state.js").Question} why
 */
export function explain(why) {
	fitNext = JSON.stringify(why) !== JSON.stringify(state.why);
	change({ why, tab: "why" });
}

export function explainWorst() {
	change({ why: null, tab: "why" });
	outlet.load("Ranking the delays…", async (signal) => {
		/** @type {Answer} */
		const { table } = await ask("why", {}, signal);
		const delay = named(table, table.rows[0]), from = relative(delay.ts),
			question = { machine: "", pid: delay.pid, from };
		explain(delay.kind === "sleep" ? question : { ...question, to: from + Number(delay.dur) });
		return [];
	});
}

function update() {
	const { why } = state;
	marks.why = null;
	announce("marks");
	if (!why) {
		borrow([]);
		return outlet.show(aside("Select a wait or a sleep and press Y, or double-click it."),
			machines[0].has.includes("cpu") && button("Explain the worst delay", explainWorst));
	}
	const times = why.to === undefined
		? { at: timeText(why.from) } : { from: timeText(why.from), to: timeText(why.to) };
	outlet.load("Following the chain of wakers…", async (signal) =>
		present(machineOf(why.machine),
			await ask("why", { machine: why.machine, pid: why.pid, cpu: why.cpu, ...times }, signal)));
}

export function startWhy() {
	on(["why"], update);
	update();
}

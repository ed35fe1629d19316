// The details of what is selected, or of a range of time.
import { Outlet, ask, named } from "../api.js";
import { aside, button, find, make } from "../dom.js";
import { announce, around, change, on, state } from "../state.js";
import { absolute, durationText, relative, timeText } from "../time.js";
import { machineOf, machines } from "../trace.js";
import { trackOf, trackOfCpu, trackOfThread } from "../tracks/catalog.js";
import { itemAt } from "../tracks/data.js";
import { titleOf } from "../tracks/hover.js";
import { EVENTS, MAIN, timeAt } from "../tracks/layout.js";
import { marks } from "../tracks/marks.js";
import { meaningOf } from "../tracks/paint.js";
import { factsOf, stacksOf } from "./facts.js";
import { goTo, placeOf, tableOf } from "./places.js";
import { explain } from "./why.js";

/**
 * @typedef {import("../state.js").Selection} Selection
 * @typedef {import("../state.js").Question} Question
 * @typedef {import("../tracks/catalog.js").Track} Track
 * @typedef {import("../dom.js").Content} Content
 * @typedef {Record<string, any>} Fields
 */

const UNSHOWN = ["lane", "utid", "waker_utid", "end", "kernel_stack", "user_stack"];
const outlet = new Outlet(find("#selection", HTMLElement));

/**
 * What Why? would ask about the selection.
 * @type {Question | null}
 */
let question = null;
let loading = Promise.resolve(true), awaitsData = false;

export async function explainSelection() {
	await loading;
	if (question)
		explain(question);
}

/** @param {string} title @param {import("../state.js").Period} period @param {...Content} more */
function heading(title, period, ...more) {
	return make("div", { class: "actions" }, make("h2", {}, title),
		question && button("Why?", explainSelection, { class: "primary", title: "Explain where this time went (Y)" }),
		button("Zoom to it", () => change({ view: around(period) })), ...more);
}

/** @param {import("../tracks/marks.js").Marks | null} made */
function mark(made) {
	marks.selection = made;
	announce("marks");
}

/**
 * From the waker to where the thread ran: between CPUs, and between threads.
 * @param {Track} track @param {Fields} row
 */
function arrowsOf({ machine }, row) {
	if (row.waker_cpu === undefined || row.wait_dur === undefined)
		return [];
	const woken = relative(row.wait_ts), ran = woken + row.wait_dur, cpu = trackOfCpu(machine, row.waker_cpu);
	return [
		{ from: { track: cpu, time: woken }, to: { track: trackOfCpu(machine, row.wait_cpu), time: ran } },
		{ from: { track: trackOfThread(machine, row.waker_utid), time: woken },
			to: { track: trackOfThread(machine, row.utid), time: woken } },
	];
}

/**
 * A span is explained as a whole, and a run by the wait before it.
 * @param {Track} track @param {Fields} row @returns {Question | null}
 */
function questionAbout({ machine }, row) {
	const asked = { machine: machine.key, pid: row.pid, from: relative(row.ts) };
	if (!row.pid || !machine.has.includes("thread"))
		return null;
	if (row.kind)
		return relative(row.end) > asked.from ? { ...asked, to: relative(row.end) } : null;
	if (!/^R/.test(row.state))
		return asked;
	if (!row.wait_dur)
		return row.state === "Running" ? null : asked;
	// At a time, tdwhy explains the sleep before a wait too. That is wanted only where a timer was due.
	const from = relative(row.wait_ts);
	return row.wait_kind === "preempt" || row.wait_expiry_ts ? { ...asked, from }
		: { ...asked, from, to: from + row.wait_dur };
}

/**
 * A slice, a state or a span.
 * @param {Track} track @param {Selection} selection @param {AbortSignal} signal
 */
async function showRow(track, { time, lane }, signal) {
	const { machine } = track;
	/** @type {import("../api.js").Table | null} */
	const table = await ask("pick", {
		machine: machine.key, of: track.kind, owner: track.owner, ts: absolute(time), lane,
		slack: Math.ceil(Math.min(timeAt(4) - timeAt(0), 1e8)),
	}, signal);
	if (!table)
		return [aside(`The trace tells nothing of ${track.title} at ${timeText(time)}.`)];
	const row = named(table, table.rows[0]), period = { from: relative(row.ts), to: relative(row.end) };
	question = questionAbout(track, row);
	mark({ boxes: [{ track, lane: row.lane || MAIN, ts: period.from, end: period.to }], arrows: arrowsOf(track, row) });
	const facts = table.columns.map((name, i) => [name, table.cells[0][i]])
		.filter(([name]) => !UNSHOWN.includes(name));
	const ofWait = (/** @type {string[]} */ [name]) => /^wa(it|ker)/.test(name);
	const what = row.kind ? `${row.name} (${row.kind})` : meaningOf(row.state || "")[1];
	const visit = (/** @type {string} */ text, /** @type {Fields} */ place) =>
		button(text, () => goTo({ ...placeOf(machine, place), view: state.view }));
	return [
		heading(`${row.comm} (${row.pid}): ${what}`, period,
			track.kind === "cpu" && row.pid > 0 && visit("Go to the thread", { ts: row.ts, utid: row.utid }),
			Boolean(row.waker) && visit("Go to the waker", { ts: row.wait_ts, utid: row.waker_utid })),
		make("div", { class: "columns" }, factsOf(facts.filter((fact) => !ofWait(fact))), factsOf(facts.filter(ofWait)),
			...stacksOf(row)),
	];
}

/** @param {Selection} selection @param {AbortSignal} signal */
async function showEvent({ track, time, eid }, signal) {
	const machine = machineOf(track.startsWith("host/") ? "host" : "");
	/** @type {Fields[]} */
	const events = await ask("events", { machine: machine.key, around: timeText(time) }, signal);
	const event = events.find((each) => each.eid === eid);
	if (!event)
		return [aside("There is no such event.")];
	const table = await ask("pick", { machine: machine.key, of: "event", owner: event.pid, ts: absolute(time), eid },
		signal);
	mark({ boxes: [{ track: trackOf(track), lane: EVENTS, ts: time, end: time }], arrows: [] });
	const text = (/** @type {any} */ value) => typeof value === "object" ? JSON.stringify(value) : String(value);
	return [
		heading(`${event.name} at ${timeText(time)}, on CPU ${event.cpu}, in ${event.comm} (${event.pid})`,
			{ from: time, to: time }),
		make("p", {}, make("code", {}, event.text)),
		make("div", { class: "columns" },
			factsOf(Object.entries(event.fields).map(([name, value]) => [name, text(value)])),
			...table ? stacksOf(named(table, table.rows[0])) : []),
	];
}

/**
 * The other tracks have no more to tell than what is drawn.
 * @param {Track} track @param {Selection} selection
 */
function showItem(track, { time, lane }) {
	const item = itemAt(track, lane, time, 0);
	awaitsData = !item || item.merged;
	if (!item || item.merged)
		return outlet.show(aside(item ? "Several lie within this pixel. Zoom in to tell them apart."
			: `${track.title} has nothing at ${timeText(time)}.`));
	const { thread } = (track.kind === "kind" && trackOfThread(track.machine, item.value)) || { thread: undefined };
	if (thread && !thread.idle && item.end > item.ts)
		question = { machine: track.machine.key, pid: thread.pid, from: item.ts, to: item.end };
	mark({ boxes: [{ track, lane: track.kind === "kind" ? item.lane : lane, ts: item.ts, end: item.end }],
		arrows: [] });
	outlet.show(heading(titleOf(track, item), { from: item.ts, to: item.end }),
		factsOf([["ts", timeText(item.ts)], ["dur", durationText(item.end - item.ts)],
			["quality", ["exact", "inferred", "cut"][item.quality]]]));
}

/** @param {import("../state.js").Range} range @param {AbortSignal} signal */
async function showRange(range, signal) {
	const track = trackOf(range.track), machine = track ? track.machine : machines[0];
	const cpu = track && track.kind === "cpu" ? track.owner : undefined;
	const table = await ask("range", { machine: machine.key, from: absolute(range.from), to: absolute(range.to), cpu },
		signal);
	if (track && track.thread && !track.thread.idle)
		question = { machine: machine.key, pid: track.thread.pid, from: range.from, to: range.to };
	if (cpu !== undefined)
		question = { machine: machine.key, cpu: Number(cpu), from: range.from, to: range.to };
	const title = `${durationText(range.to - range.from)}, from ${timeText(range.from)} to ${timeText(range.to)}`;
	const [rows, ...notes] = tableOf(table, machine, { hide: ["utid"] });
	return [heading(`${title}${cpu === undefined ? "" : `, on CPU ${cpu}`}`, range), ...notes, rows];
}

function update() {
	const { selection, range } = state, track = selection && trackOf(selection.track);
	question = null;
	awaitsData = false;
	mark(null);
	if (range)
		loading = outlet.load("Adding up…", (signal) => showRange(range, signal));
	else if (selection && selection.eid !== undefined)
		loading = outlet.load("Reading…", (signal) => showEvent(selection, signal));
	else if (selection && track && (track.kind === "cpu" || track.kind === "thread"))
		loading = outlet.load("Reading…",
			(signal) => showRow(track, selection.lane === EVENTS ? { ...selection, lane: MAIN } : selection, signal));
	else if (selection && track)
		showItem(track, selection);
	else
		outlet.show(aside("Click anything on the timeline, or hold Shift and drag to measure a range."));
}

export function startSelection() {
	on(["selection", "range"], update);
	on(["data"], () => awaitsData && update());
	update();
}

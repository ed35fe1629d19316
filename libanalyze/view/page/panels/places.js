// From a row of any table to its place on the timeline.
import { named } from "../api.js";
import { aside, make } from "../dom.js";
import { around, change, state } from "../state.js";
import { relative } from "../time.js";
import { bounds, threadWithPid } from "../trace.js";
import { trackOf, trackOfCpu, trackOfThread } from "../tracks/catalog.js";
import { ANY_DEPTH, LANES_OF_KIND, MAIN, reveal } from "../tracks/layout.js";

/**
 * @typedef {import("../state.js").State} State
 * @typedef {import("../trace.js").Machine} Machine
 * @typedef {Record<string, any>} Fields
 */

/**
 * The first of these columns that holds an integer.
 * @param {Fields} row @param {...string} names
 */
function integer(row, ...names) {
	return names.map((name) => row[name]).find((value) => typeof value === "number" || /^-?\d{16,19}$/.test(value));
}

/**
 * When a row is, if it has a time within the trace.
 * @param {Fields} row
 */
export function periodOf(row) {
	const ts = integer(row, "ts", "max_ts", "start_ts", "first_ts");
	if (ts === undefined)
		return undefined;
	const from = relative(ts), end = integer(row, "end_ts", "end");
	const length = integer(row, row.ts === undefined && row.max_ts !== undefined ? "max" : "dur");
	const to = length !== undefined ? from + Number(length) : end !== undefined ? relative(end) : from;
	return to >= bounds.first && from <= bounds.last ? { from, to: Math.max(to, from) } : undefined;
}

/** @param {Machine} machine @param {Fields} row @param {number} time */
function threadTrackOf(machine, row, time) {
	const pid = integer(row, "common_pid", "pid"), thread = pid ? threadWithPid(machine, pid, time) : undefined;
	const track = trackOfThread(machine, integer(row, "common_utid", "utid")) || (thread && trackOf(thread.id));
	return track && track.thread && !track.thread.idle ? track : undefined;
}

/**
 * The changes that show a row: its time, on its thread or its CPU.
 * @param {Machine} machine @param {Fields} row @returns {Partial<State>}
 */
export function placeOf(machine, row) {
	const period = periodOf(row), time = period ? period.from : state.view.from;
	const kind = machine.spanKinds.findIndex(({ name, owner }) => name === row.kind && owner !== "device");
	const cpu = trackOfCpu(machine, integer(row, "common_cpu", "cpu")), thread = threadTrackOf(machine, row, time);
	const track = kind >= 0 && machine.spanKinds[kind].owner === "cpu" ? cpu : thread || cpu;
	if (!period)
		return track ? { pins: [...new Set([...state.pins, track.id])] } : {};
	// These samples are no state or span of a thread, so selecting one of those would ask about something else.
	if (machine.latencyKinds.some(({ name, defined }) => defined && name === row.kind))
		return { view: around(period), selection: { track: `${machine.prefix}kind:${row.kind}`, time, lane: ANY_DEPTH },
			range: null, why: null };
	if (row.kind === "cycle" && thread && period.to > period.from)
		return { view: around(period), selection: null, range: { ...period, track: thread.id }, why: null };
	const eid = integer(row, "eid"), depth = typeof row.depth === "number" ? Math.min(row.depth, ANY_DEPTH) : ANY_DEPTH;
	const lane = kind < 0 ? MAIN : (kind + 1) * LANES_OF_KIND + depth;
	const selection = { track: track ? track.id : machine.prefix, time, lane,
		...eid === undefined ? {} : { eid, lane: 1 } };
	return { view: around(period), selection, range: null, why: null };
}

/** @param {Partial<State>} place */
export function goTo(place) {
	change(place);
	const { selection, range } = place, chosen = selection || range, track = chosen && trackOf(chosen.track);
	if (!track)
		return;
	if (selection && selection.lane >= ANY_DEPTH) // it may be in any of the lanes
		track.open = true;
	reveal(track);
}

/**
 * Let a click or Enter choose a row, and the arrow keys move among them.
 * @param {HTMLTableRowElement} row @param {() => void} action
 */
export function makeChoosable(row, action) {
	const choose = () => {
		for (const other of row.parentElement ? row.parentElement.children : [])
			other.setAttribute("aria-current", String(other === row));
		action();
	};
	row.tabIndex = 0;
	row.addEventListener("click", choose);
	row.addEventListener("keydown", (event) => {
		const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
		if (event.key === "Enter")
			choose();
		else if (next instanceof HTMLElement)
			next.focus();
		else
			return;
		event.preventDefault();
	});
	return row;
}

/**
 * A table of the server's with its notes. Rows that have a time or a thread lead there.
 * @param {import("../api.js").Table} table @param {Machine} machine
 * @param {{hide?: string[], more?: Fields}} options columns to leave out, and what all rows have in common
 */
export function tableOf(table, machine, { hide = [], more = {} } = {}) {
	const shown = table.columns.map((_, i) => i).filter((i) => !hide.includes(table.columns[i]));
	const style = table.columns.map((_, i) =>
		({ class: table.rows.some((row) => typeof row[i] === "number") ? "number" : "" }));
	const rows = table.rows.map((values, n) => {
		const row = make("tr", {}, ...shown.map((i) => make("td", style[i], table.cells[n][i])));
		const fields = { ...more, ...named(table, values) };
		const leads = periodOf(fields) || integer(fields, "utid", "common_utid", "pid", "cpu") !== undefined;
		return leads ? makeChoosable(row, () => goTo(placeOf(machine, fields))) : row;
	});
	const head = make("thead", {}, make("tr", {}, ...shown.map((i) => make("th", style[i], table.columns[i]))));
	return [rows.length ? make("table", {}, head, make("tbody", {}, ...rows)) : aside("No rows."),
		...table.notes.map(aside)];
}

// Drawing one row of the timeline.
import { color, colorOf, hatching } from "../theme.js";
import { countText } from "../time.js";
import { EVENTS, MAIN, lanesOf, width, xOf } from "./layout.js";

/**
 * @typedef {CanvasRenderingContext2D} Pen
 * @typedef {import("./catalog.js").Track} Track
 * @typedef {import("./data.js").Data} Data
 * @typedef {import("./data.js").Item} Item
 * @typedef {{y: number, height: number}} Band
 */

const CUT = 2;
const MOST_KEYS = 12; // in a plot's legend
const CHARACTER_WIDTH = 6.2;

/**
 * Where an interval is on the screen, a pixel wide at least.
 * @param {number} ts @param {number} end
 */
export function extent(ts, end) {
	const left = Math.floor(Math.max(xOf(ts), -4)), right = Math.round(Math.min(xOf(end), width + 4));
	return { x: left, length: right < 0 || left > width ? 0 : Math.max(right - left, 1) };
}

/**
 * @param {Pen} pen @param {string | CanvasPattern} style @param {{ts: number, end: number}} interval
 * @param {Band} band @param {number} share of its height, from the bottom
 */
export function bar(pen, style, { ts, end }, band, share = 1) {
	const { x, length } = extent(ts, end), height = Math.max(Math.round(band.height * share), 1);
	pen.fillStyle = style;
	pen.fillRect(x, band.y + band.height - height, length, height);
}

/** @param {Pen} pen @param {string} text @param {{ts: number, end: number}} interval @param {Band} band */
export function caption(pen, text, { ts, end }, band, style = color("ink")) {
	const { x, length } = extent(ts, end), left = Math.max(x, 0) + 3, room = x + length - left - 2;
	const fitting = Math.floor(room / CHARACTER_WIDTH);
	if (fitting < Math.min(text.length, 3))
		return;
	pen.fillStyle = style;
	pen.fillText(fitting < text.length ? `${text.slice(0, fitting - 1)}…` : text, left, band.y + band.height / 2 + 0.5,
		room);
}

/**
 * How high to draw it: in full, unless it is only a part of its step. Even the briefest can be seen.
 * @param {Item} item @param {number} step
 */
function heightShare(item, step) {
	const busy = item.merged ? item.shares.reduce((sum, share) => sum + share) : (item.end - item.ts) / step;
	return 0.3 + 0.7 * Math.min(busy, 1);
}

/** @param {Pen} pen @param {Item} item @param {Band} band @param {number} step @param {boolean} pale */
function namedBar(pen, item, band, step, pale) {
	const share = heightShare(item, step);
	bar(pen, colorOf(item.label, pale && share === 1), item, band, share);
	const { x, length } = extent(item.ts, item.end);
	if (length > 6 && !item.merged) {
		pen.fillStyle = color("paper");
		pen.fillRect(x + length - 1, band.y, 1, band.height);
		caption(pen, item.label, item, band);
	}
}

/** @type {Record<string, [string, string]>} */
const STATES = {
	"Running": ["green", "Running"], "R": ["yellow", "Waiting for a CPU"], "R+": ["yellow", "Preempted"],
	"D": ["red", "Uninterruptible sleep"], "S": ["rule", "Asleep"], "I": ["rule", "Idle"],
	"T": ["purple", "Stopped"], "t": ["purple", "Stopped by a tracer"], "Y": ["rule", "Yielded"],
	"X": ["rule", "Dead"], "Z": ["rule", "Dead"], "P": ["rule", "Parked"],
};

/**
 * The color and the words for a thread's state.
 * @param {string} state
 */
export function meaningOf(state) {
	return STATES[state] || STATES[state[0]] || ["grey", state ? `State ${state}` : "Not known"];
}

/**
 * Merged states are stacked: running, waiting for a CPU above that, and blocked on top.
 * @param {Pen} pen @param {Item} item @param {Band} band @param {number} step
 */
function stateBar(pen, item, band, step) {
	const [name, words] = meaningOf(item.label), height = heightShare(item, step);
	if (name === "rule")
		return bar(pen, color(name), item, band, 0.2);
	if (item.merged && !item.quiet) {
		const [running, waiting, blocked] = item.shares, all = running + waiting + blocked;
		for (const [layer,
			top] of Object.entries({ red: blocked && all, yellow: waiting && running + waiting, green: running }))
			if (top)
				bar(pen, color(layer), item, band, height * top / all);
		return;
	}
	bar(pen, item.label ? color(name) : hatching(pen, "grey"), item, band, height);
	caption(pen, name === "green" ? `CPU ${item.value}` : words, item, band,
		name === "yellow" ? "#000" : color("paper"));
}

/** @param {Track} track @param {number} value */
export function valueText(track, value) {
	if (track.kind === "frequency")
		return `${countText(Math.round(value / 1000))} MHz`;
	return track.kind === "idle" ? `state ${value}` : countText(value);
}

/** @type {Map<string, number>} the greatest value seen of each kind of track, so that CPUs share a scale */
const greatest = new Map([["runqueue", 4], ["idle", 1]]);

/** @param {Pen} pen @param {Track} track @param {Item[]} items @param {Band} band */
function levels(pen, track, items, band) {
	const top = items.reduce((most, item) => Math.max(most, item.high || 0), greatest.get(track.kind) || 0);
	if (track.kind !== "events")
		greatest.set(track.kind, top);
	for (const item of items) {
		if (item.high === null) {
			bar(pen, hatching(pen, "grey"), item, band);
			continue;
		}
		const name = { events: "grey", frequency: "teal", idle: "purple" }[track.kind] ||
			(item.high > 1 ? "orange" : "green");
		const share = track.kind === "idle" ? (item.high + 1) / (top + 1) : item.high / top;
		pen.globalAlpha = 0.6;
		if (share > 0)
			bar(pen, color(name), item, band, share);
		pen.globalAlpha = 1;
		if (!item.merged && share > 0)
			caption(pen, valueText(track, item.high), item, band);
	}
}

/**
 * Each value is a point, and several in one step a line from the least to the greatest.
 * @param {Pen} pen @param {Item[]} items @param {Band} band
 */
function points(pen, items, band) {
	const low = items.reduce((least, item) => Math.min(least, Number(item.low)), Infinity);
	const high = items.reduce((most, item) => Math.max(most, Number(item.high)), -Infinity);
	const yOf = (/** @type {number | null} */ value) =>
		band.y + 2 + (band.height - 4) * (high > low ? (high - Number(value)) / (high - low) : 0.5);
	for (const item of items) {
		const { x, length } = extent(item.ts, item.end);
		pen.fillStyle = item.label ? colorOf(item.label) : color("blue");
		pen.fillRect(x - 1, yOf(item.high) - 1.5, length && length + 2, yOf(item.low) - yOf(item.high) + 3);
	}
	pen.fillStyle = color("faint");
	if (items.length) {
		pen.fillText(countText(high), 4, band.y + 7);
		pen.fillText(countText(low), 4, band.y + band.height - 6);
	}
	let right = width - 4;
	for (const key of [...new Set(items.map((item) => item.label))].filter(Boolean).sort().slice(0,
		MOST_KEYS).reverse()) {
		right -= pen.measureText(key).width + 22;
		pen.fillStyle = colorOf(key);
		pen.fillRect(right, band.y + 3, 8, 8);
		pen.fillStyle = color("faint");
		pen.fillText(key, right + 11, band.y + 7);
	}
}

/**
 * The time of a track's main lane of which the trace tells nothing.
 * @param {Track} track @param {Data} data
 */
export function unknownTimes({ kind, machine, thread }, data) {
	if (!["cpu", "thread", "runqueue"].includes(kind) || !machine.has.includes(kind) || (thread && thread.idle))
		return [];
	const unknown = [];
	let known = Math.max(data.from, machine.first, thread ? thread.start : -Infinity);
	for (const item of data.items.filter((each) => each.lane === MAIN)) {
		if (item.ts - known > 2 * data.step)
			unknown.push({ ts: known, end: item.ts });
		known = Math.max(known, item.end);
	}
	const end = Math.min(data.to, machine.last);
	return !thread && end - known > 2 * data.step ? [...unknown, { ts: known, end }] : unknown;
}

/**
 * The lost events that concern a track.
 * @param {Track} track
 */
export function gapsOf({ kind, machine, owner }) {
	if (kind === "group")
		return [];
	if (kind === "thread") // its states, if it has any, are marked as cut
		return machine.has.includes("thread") ? [] : machine.gaps;
	return typeof owner === "number" ? machine.gaps.filter((gap) => gap.cpu === owner) : machine.gaps;
}

/** @param {Pen} pen @param {Track} track @param {Item[]} items @param {import("./layout.js").Lane} band */
function paintLane(pen, track, items, band) {
	if (track.kind === "plot")
		return points(pen, items, band);
	if (track.kind !== "kind" && track.kind !== "cpu" && track.kind !== "thread")
		return levels(pen, track, items, band);
	const step = track.data ? track.data.step : 1;
	// Long rows go over the merged ones beside them, and what is busy over what is quiet.
	const order = (/** @type {Item} */ item) => item.quiet ? 0 : item.merged ? 1 : 2;
	for (const item of items.sort((a, b) => order(a) - order(b))) {
		pen.globalAlpha = item.quality === CUT && !item.merged ? 0.25 : 1; // it is no more than a guess
		if (track.kind !== "kind" && band.lane === EVENTS)
			bar(pen, color("faint"), item, band);
		else if (track.kind === "kind" || band.lane !== MAIN)
			namedBar(pen, item, band, step, true);
		else if (track.kind === "thread")
			stateBar(pen, item, band, step);
		else if (!item.quiet)
			namedBar(pen, item, band, step, false);
		pen.globalAlpha = 1;
		if (item.quality === CUT)
			bar(pen, hatching(pen, "red"), item, band);
	}
}

/** @param {Pen} pen @param {import("./layout.js").Row} row */
export function paintRow(pen, row) {
	const { track, y, height } = row, { data } = track, whole = { y, height: height - 1 };
	pen.fillStyle = color(track.members ? "panel" : "paper");
	pen.fillRect(0, y, width, height);
	pen.fillStyle = color("rule");
	pen.fillRect(0, y + height - 1, width, 1);
	if (!data)
		return track.kind === "kind" &&
			caption(pen, "Collecting…", { ts: -Infinity, end: Infinity }, whole, color("faint"));
	if (data.error)
		return caption(pen, data.error, { ts: data.from, end: data.to }, whole, color("red"));
	const lanes = lanesOf(row);
	for (const unknown of unknownTimes(track, data))
		bar(pen, hatching(pen, "grey"), unknown, lanes[0]);
	for (const band of lanes)
		paintLane(pen, track, data.items.filter((item) => item.lane === band.lane || track.kind === "plot"), band);
	for (const gap of gapsOf(track))
		bar(pen, hatching(pen, "red"), gap, whole);
}

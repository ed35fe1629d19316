// Where each track is on the screen. Only the rows in sight are ever drawn or loaded.
import { find } from "../dom.js";
import { announce, change, on, state } from "../state.js";
import { topLevel, trackOf } from "./catalog.js";

/**
 * @typedef {import("./catalog.js").Track} Track
 * @typedef {{track: Track, y: number, height: number, pinned: boolean}} Row
 * @typedef {{lane: number, y: number, height: number}} Lane
 */

export const MAIN = 0, EVENTS = 1, LANES_OF_KIND = 100, ANY_DEPTH = 99; // as in timeline/strip.h
export const FOLDED_LANES = 4;
const MOST_FIXED = 0.7; // of the height; more pinned tracks than fit in that scroll with the others
/** @type {Record<string, number>} */
const MAIN_HEIGHTS = { group: 18, cpu: 19, thread: 15, plot: 64, events: 24, frequency: 24, kind: 0 };

export const canvas = find("#tracks", HTMLCanvasElement);
const scrollbar = find("#scrollbar", HTMLElement);

/** @type {Track[]} */
let listed = [];
/** @type {Track[]} */
let borrowed = [];
let tops = new Float64Array(1);
let pinnedCount = 0, scroll = 0;

/** @param {Track} track */
function mainHeight(track) {
	if ((track.kind === "cpu" || track.kind === "thread") && !track.machine.has.includes(track.kind))
		return 0;
	return track.kind in MAIN_HEIGHTS ? MAIN_HEIGHTS[track.kind] : 18;
}

/**
 * The lanes below the main one that it has room for.
 * @param {Track} track
 */
function shownLanes(track) {
	return !track.lanes ? [] : track.open ? track.lanes : track.lanes.slice(0, FOLDED_LANES);
}

/** @param {Track} track */
function laneHeight(track) {
	return track.kind === "cpu" ? 11 : 14;
}

/** @param {Track} track */
function heightOf(track) {
	const marks = track.kind === "cpu" || track.kind === "thread" ? 5 : 1;
	return Math.max(2 + mainHeight(track) + (track.lanes ? shownLanes(track).length * laneHeight(track) : 0) + marks,
		21);
}

/**
 * The lanes of a row, from the top.
 * @param {Row} row @returns {Lane[]}
 */
export function lanesOf({ track, y, height }) {
	const main = mainHeight(track), each = laneHeight(track);
	const lanes = shownLanes(track).map((lane, i) => ({ lane, y: y + 2 + main + i * each, height: each - 1 }));
	if (main)
		lanes.unshift({ lane: MAIN, y: y + 1, height: main });
	if (track.kind === "cpu" || track.kind === "thread") {
		const room = lanes.length ? 4 : height - 4;
		lanes.push({ lane: EVENTS, y: y + height - 1 - room, height: room });
	}
	return lanes;
}

/**
 * Names contain a word, and pids equal it.
 * @param {Track} track @param {string[]} words
 */
function matches({ thread }, words) {
	return thread && words.some((word) => thread.comm.toLowerCase().includes(word) ||
		String(thread.pid) === word || String(thread.tgid) === word);
}

/** @param {Track[]} tracks @param {string[]} words */
function list(tracks, words) {
	for (const track of tracks) {
		const before = listed.length;
		if (track.members || !words.length || matches(track, words))
			listed.push(track);
		if (track.members && (track.open || words.length))
			list(track.members, words);
		if (track.members && words.length && listed.length === before + 1)
			listed.pop();
	}
}

/** Call this when heights have changed. */
export function measure() {
	tops = new Float64Array(listed.length + 1);
	listed.forEach((track, i) => { tops[i + 1] = tops[i] + heightOf(track); });
	/** @type {HTMLElement} */ (scrollbar.firstElementChild).style.height = `${tops[listed.length]}px`;
	scrollTo(scroll);
}

/** Call this when the tracks to be listed have changed. */
export function arrange() {
	listed = [...new Set([...borrowed, ...state.pins.flatMap((id) => trackOf(id) || [])])];
	pinnedCount = listed.length;
	list(topLevel, state.search.toLowerCase().split(",").map((word) => word.trim()).filter(Boolean));
	measure();
}

/**
 * Keep these at the top too, for as long as an explanation needs them.
 * @param {Track[]} tracks
 */
export function borrow(tracks) {
	borrowed = tracks;
	scroll = tracks.length ? 0 : scroll;
	arrange();
}

/** How many of the first tracks do not scroll. */
function fixedCount() {
	return tops[pinnedCount] <= canvas.clientHeight * MOST_FIXED ? pinnedCount : 0;
}

/** Where the tracks that scroll begin. */
export function fixedHeight() {
	return tops[fixedCount()];
}

/** @param {number} position */
function scrollTo(position) {
	scroll = Math.round(Math.max(Math.min(position, tops[listed.length] - canvas.clientHeight), 0));
	scrollbar.scrollTop = scroll;
	announce("layout");
}

/** @param {number} distance */
export function scrollBy(distance) {
	scrollTo(scroll + distance);
}

/**
 * Those that do not scroll come first.
 * @returns {Row[]}
 */
export function visibleRows() {
	const fixed = fixedCount();
	const row = (/** @type {number} */ i, /** @type {number} */ offset) =>
		({ track: listed[i], y: tops[i] - offset, height: tops[i + 1] - tops[i], pinned: i < pinnedCount });
	const rows = Array.from({ length: fixed }, (_, i) => row(i, 0));
	let low = fixed, high = listed.length;
	while (low < high) {
		const middle = (low + high) >> 1;
		[low, high] = tops[middle + 1] - scroll <= tops[fixed] ? [middle + 1, high] : [low, middle];
	}
	for (const height = canvas.clientHeight; low < listed.length && tops[low] - scroll < height; low++)
		rows.push(row(low, scroll));
	return rows;
}

/**
 * Bring a track into sight, opening its groups.
 * @param {Track} track
 */
export function reveal(track) {
	if (!listed.includes(track)) {
		for (let parent = track.parent; parent; parent = parent.parent)
			parent.open = true;
		change({ search: "" });
	}
	arrange();
	const i = listed.indexOf(track), room = canvas.clientHeight - fixedHeight();
	if (i >= fixedCount() && (tops[i] - scroll < fixedHeight() || tops[i + 1] - scroll > canvas.clientHeight))
		scrollTo(tops[i] - fixedHeight() - Math.max(room - (tops[i + 1] - tops[i]), 0) / 2);
}

/**
 * The next track below (1) or above (-1).
 * @param {Track | undefined} track @param {number} direction
 */
export function neighbor(track, direction) {
	// A pinned track is listed twice; going down continues from its place among the others.
	const from = !track ? -1 : direction > 0 ? listed.lastIndexOf(track) : listed.indexOf(track);
	for (let i = from + direction; i >= 0 && i < listed.length; i += direction)
		if (!listed[i].members)
			return listed[i];
	return undefined;
}

/** @param {number} time */
export function xOf(time) {
	return (time - state.view.from) / (state.view.to - state.view.from) * width;
}

/** @param {number} x */
export function timeAt(x) {
	return state.view.from + x / width * (state.view.to - state.view.from);
}

export let width = Math.max(canvas.clientWidth, 1);

export function startLayout() {
	on(["pins"], arrange);
	on(["search"], () => {
		scroll = 0;
		arrange();
	});
	scrollbar.addEventListener("scroll",
		() => Math.abs(scrollbar.scrollTop - scroll) >= 1 && scrollTo(scrollbar.scrollTop));
	new ResizeObserver(() => {
		width = Math.max(canvas.clientWidth, 1);
		scrollTo(scroll);
	}).observe(canvas);
	arrange();
}

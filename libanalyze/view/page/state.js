// What the user has chosen to see. All of it is in the URL; whoever draws a part listens for its changes.
import { bounds } from "./trace.js";

/**
 * @typedef {{from: number, to: number}} Period
 * @typedef {{track: string, time: number, lane: number, eid?: number}} Selection
 * @typedef {Period & {track: string}} Range its track is a CPU's or a thread's, or "" for all
 * @typedef {{machine: string, pid?: number, cpu?: number, from: number, to?: number}} Question
 *   about a thread or a CPU, at a time or in a window
 *
 * @typedef {object} State
 * @property {Period} view
 * @property {string[]} pins
 * @property {string} search
 * @property {Selection | null} selection
 * @property {Range | null} range
 * @property {Question | null} why
 * @property {string} tab
 *
 * @typedef {keyof State | "state" | "layout" | "data" | "marks" | "theme"} Topic
 */

const SHORTEST_VIEW = 10;

/** @type {State} */
export const state = {
	view: { from: 0, to: 1 }, pins: [], search: "", selection: null, range: null, why: null, tab: "findings",
};

/** @type {[Topic[], () => void][]} */
const listeners = [];

/** @param {Topic[]} topics @param {() => void} listener */
export function on(topics, listener) {
	listeners.push([topics, listener]);
}

/** @param {...Topic} changed */
export function announce(...changed) {
	for (const [topics, listener] of listeners)
		if (topics.some((topic) => changed.includes(topic)))
			listener();
}

export function wholeTrace() {
	const margin = Math.max((bounds.last - bounds.first) / 100, SHORTEST_VIEW);
	return { from: bounds.first - margin, to: bounds.last + margin };
}

/** @param {Period} view */
function withinTrace({ from, to }) {
	const whole = wholeTrace();
	const length = Math.min(Math.max(to - from, SHORTEST_VIEW), whole.to - whole.from);
	const start = Math.min(Math.max((from + to - length) / 2, whole.from), whole.to - length);
	return { from: start, to: start + length };
}

/** @param {Partial<State>} changes */
export function change(changes) {
	const next = changes.view ? { ...changes, view: withinTrace(changes.view) } : changes;
	const changed = /** @type {(keyof State)[]} */ (Object.keys(next))
		.filter((key) => JSON.stringify(next[key]) !== JSON.stringify(state[key]));
	Object.assign(state, next);
	if (changed.length)
		announce(...changed, "state");
}

/**
 * Below 1 zooms in.
 * @param {number} factor @param {number} time stays where it is
 */
export function zoom(factor, time) {
	const { from, to } = state.view;
	const scale = Math.max(factor, SHORTEST_VIEW / (to - from));
	change({ view: { from: time - (time - from) * scale, to: time + (to - time) * scale } });
}

/** @param {number} distance */
export function pan(distance) {
	change({ view: { from: state.view.from + distance, to: state.view.to + distance } });
}

/**
 * A view of an interval with room on both sides, or of the surroundings of an instant.
 * @param {Period} period
 */
export function around({ from, to }) {
	const margin = to > from ? (to - from) / 3 : Math.min((state.view.to - state.view.from) / 2, 1e6);
	return { from: from - margin, to: to + margin };
}

/** @param {string} track */
export function togglePin(track) {
	change({ pins: state.pins.includes(track) ? state.pins.filter((id) => id !== track) : [...state.pins, track] });
}

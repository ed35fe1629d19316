// Loading what the tracks in sight show: a rough picture at once, and a finer one when the view rests.
import { ask, beBusy } from "../api.js";
import { announce, on, state } from "../state.js";
import { absolute } from "../time.js";
import { machines } from "../trace.js";
import { ANY_DEPTH, LANES_OF_KIND, measure, visibleRows, width } from "./layout.js";

/**
 * @typedef {import("./catalog.js").Track} Track
 * @typedef {{pixels: number, effort: number, path: string}} Pass
 *
 * @typedef {object} Item one row, or all the short ones of one step; see timeline/strip.h
 * @property {number} ts
 * @property {number} end
 * @property {number} lane
 * @property {string} label
 * @property {number | null} value
 * @property {number | null} low
 * @property {number | null} high
 * @property {number} quality 0 is exact, 1 inferred and 2 cut
 * @property {boolean} quiet
 * @property {boolean} open
 * @property {boolean} sampled
 * @property {boolean} merged
 * @property {number} count
 * @property {number[]} shares of a merged one's step that were busy, waiting for a CPU and blocked
 *
 * @typedef {object} Data
 * @property {string} key of the view that it was loaded for
 * @property {Pass} pass
 * @property {number} from
 * @property {number} to
 * @property {number} step
 * @property {Item[]} items by time
 * @property {boolean} sampled
 * @property {string | null} error
 */

export const ROUGH = { pixels: 4, effort: 1, path: "tracks" };
export const FINE = { pixels: 1, effort: 30, path: "slow-tracks" };
const MS_OF_REST = 120;
const OUTERMOST_FIRST = ["marker", "workqueue", "vmexit", "syscall", "irqsoff", "preemptoff", "softirq", "irq"];

/** @type {Set<Track>} */
const loaded = new Set();

/** @param {any[]} fields @param {number} from @param {string[]} labels @returns {Item} */
function readItem([start, length, lane, label, value, flags, count, low, high, ...percents], from, labels) {
	const merged = count !== undefined, ts = from + Number(start);
	const number = (/** @type {any} */ given) => given === null ? null : Number(given);
	return {
		ts, end: ts + Number(length), lane, label: labels[label], value: number(value), merged,
		low: number(merged ? low : value), high: number(merged ? high : value),
		quality: flags & 3, quiet: Boolean(flags & 4), open: Boolean(flags & 8), sampled: Boolean(flags & 16),
		count: merged ? count : 1, shares: percents.map((percent) => percent / 100),
	};
}

/** @param {Track} track @param {number} lane */
export function spanKindOf(track, lane) {
	return track.machine.spanKinds[Math.floor(lane / LANES_OF_KIND) - 1];
}

/**
 * Lanes are never taken away, so that rows do not jump about. Gives whether any is new.
 * @param {Track} track
 */
function addLanes(track) {
	const lanes = new Set(track.lanes), before = lanes.size;
	for (const item of track.data ? track.data.items : [])
		if (track.kind === "kind" || item.lane >= LANES_OF_KIND)
			lanes.add(item.lane);
	const rank = (/** @type {number} */ lane) =>
		lane < LANES_OF_KIND ? 0 : OUTERMOST_FIRST.indexOf(spanKindOf(track, lane).name) + 1 || LANES_OF_KIND;
	track.lanes = [...lanes].sort((a, b) => rank(a) - rank(b) || a - b);
	return lanes.size > before;
}

function viewKey() {
	return `${state.view.from} ${state.view.to} ${width}`;
}

/**
 * Steps start at multiples of their length, so that the picture does not shimmer while it moves.
 * @param {Track[]} tracks of one machine
 * @param {import("../state.js").Period} period
 * @param {Pass} pass
 * @param {AbortSignal} [signal]
 */
export async function loadTracks(tracks, period, pass, signal) {
	const key = viewKey();
	const step = Math.max(Math.round((period.to - period.from) / Math.min(width, 8000) * pass.pixels), 1);
	const from = Math.floor(period.from / step) * step, steps = Math.ceil((period.to - from) / step) + 1;
	const answer = await ask(pass.path, {
		machine: tracks[0].machine.key, from: absolute(from), step, steps, effort: pass.effort,
		tracks: tracks.map((track) => `${track.kind}:${track.owner}`).join(","),
	}, signal);
	tracks.forEach((track, i) => {
		const { sampled, error } = answer.tracks[i];
		/** @type {Item[]} */
		const items = answer.tracks[i].items.map((/** @type {any[]} */ item) => readItem(item, from, answer.labels));
		items.sort((a, b) => a.ts - b.ts);
		track.data = { key, pass, from, to: from + step * steps, step, items, sampled, error };
	});
}

/** @param {(track: Track, current: boolean) => boolean} wanted @param {Pass} pass @param {AbortSignal} [signal] */
async function loadVisible(wanted, pass, signal) {
	const visible = new Set(visibleRows().map((row) => row.track).filter((track) => !track.members));
	const tracks = [...visible].filter((track) => wanted(track, Boolean(track.data && track.data.key === viewKey())));
	for (const track of loaded)
		if (!visible.has(track) && loaded.delete(track))
			track.data = undefined;
	await Promise.all(machines.map((machine) => tracks.filter((track) => track.machine === machine))
		.filter((some) => some.length).map((some) => loadTracks(some, state.view, pass, signal)));
	tracks.forEach((track) => loaded.add(track));
	if (tracks.filter(addLanes).length)
		measure();
	if (tracks.length)
		announce("data");
}

export function startLoading() {
	let running = false, stale = false, resting = new AbortController();

	/**
	 * The intervals of tdlat may take long to collect, so they wait for the rest too.
	 * @param {AbortSignal} signal
	 */
	async function refine(signal) {
		await new Promise((resolve) => setTimeout(resolve, MS_OF_REST));
		if (!signal.aborted)
			await loadVisible((track, current) => !current || Boolean(track.data && track.data.pass !== FINE), FINE,
				signal);
	}

	async function update() {
		stale = true;
		resting.abort();
		if (running)
			return;
		const done = beBusy();
		try {
			for (running = true; stale;) {
				stale = false;
				await loadVisible((track, current) => !current && track.kind !== "kind", ROUGH);
			}
			running = false;
			resting = new AbortController();
			await refine(resting.signal);
		} catch (error) {
			if (!(error instanceof DOMException)) { // not a cancellation
				running = false;
				failure.message = /** @type {Error} */ (error).message;
				announce("data");
			}
		} finally {
			done();
		}
	}

	on(["view", "layout"], () => {
		failure.message = "";
		update();
	});
	update();
}

export const failure = { message: "" };

/**
 * The item of a lane at a time, or the nearest within `slack`.
 * @param {Track} track @param {number} lane @param {number} time @param {number} slack
 */
export function itemAt(track, lane, time, slack) {
	/** @type {Item | undefined} */
	let nearest;
	let least = Infinity;
	for (const item of track.data ? track.data.items : []) {
		const distance = Math.max(item.ts - time, time - item.end, 0);
		// Something brief can be hit beside the long sleep or idle time that surrounds it.
		const rank = distance + (item.quiet ? slack : 0);
		const inLane = item.lane === lane || track.kind === "plot" || (lane === ANY_DEPTH && item.ts === time);
		if (inLane && distance <= slack && rank <= least)
			[nearest, least] = [item, rank];
	}
	return nearest;
}

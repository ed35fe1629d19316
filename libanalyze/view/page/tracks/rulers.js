// The overview of the whole trace, and the time axis of the view.
import { blank, find } from "../dom.js";
import { announce, state, wholeTrace } from "../state.js";
import { color, hatching } from "../theme.js";
import { clock, durationText, offsetText, timeText } from "../time.js";
import { machines } from "../trace.js";
import { FINE, ROUGH, loadTracks } from "./data.js";
import { width, xOf } from "./layout.js";

export const overview = find("#overview", HTMLCanvasElement);
export const axis = find("#axis", HTMLCanvasElement);
const PIXELS_BETWEEN_TICKS = 110;

/**
 * The load of the CPUs or, without scheduling, the rate of events.
 * @type {import("./catalog.js").Track | undefined}
 */
let summary;

export async function loadOverview() {
	const [machine] = machines;
	summary = { id: "", machine, kind: machine.has.includes("cpu") ? "load" : "events", owner: "", title: "" };
	find("#summary", HTMLElement).textContent = summary.kind === "load" ? "CPU load" : "Rate of events";
	for (const pass of [ROUGH, { ...FINE, pixels: 3, effort: 8 }]) {
		await loadTracks([summary], wholeTrace(), pass);
		announce("data");
	}
}

/** @param {number} x */
export function overviewTimeAt(x) {
	const { from, to } = wholeTrace();
	return from + x / width * (to - from);
}

function paintOverview() {
	const pen = blank(overview), height = overview.clientHeight, { from, to } = wholeTrace();
	/** @param {string | CanvasPattern} style @param {number} ts @param {number} end */
	const column = (style, ts, end, share = 1) => {
		const left = Math.round((ts - from) / (to - from) * width),
			right = Math.round((end - from) / (to - from) * width);
		pen.fillStyle = style;
		pen.fillRect(left, height * (1 - share), Math.max(right - left, 1), height * share);
	};
	column(color("panel"), from, to);
	const items = summary && summary.data ? summary.data.items : [];
	const isLoad = summary && summary.kind === "load";
	const top = isLoad ? 100 : Math.max(...items.map((item) => Number(item.value)));
	pen.globalAlpha = 0.55;
	for (const item of items)
		column(color("blue"), item.ts, item.end, Number(item.value) / top * 0.95);
	pen.globalAlpha = 1;
	for (const gap of machines[0].gaps)
		column(hatching(pen, "red"), gap.ts, gap.end);
	pen.globalAlpha = 0.6;
	column(color("paper"), from, state.view.from);
	column(color("paper"), state.view.to, to);
	pen.globalAlpha = 1;
	column(color("ink"), state.view.from, state.view.from);
	column(color("ink"), state.view.to - (to - from) / width, state.view.to);
}

/** Ticks fall on round times of the trace's clock, and are labelled from a rounder one before them. */
function ticks() {
	const least = Math.max((state.view.to - state.view.from) / width * PIXELS_BETWEEN_TICKS, 1);
	const decade = 10 ** Math.floor(Math.log10(least));
	const step = decade * ([1, 2, 5].find((factor) => decade * factor >= least) || 10);
	/** @param {number} unit */
	const roundDown = (unit) => {
		const from = Math.floor(state.view.from), size = BigInt(unit);
		return from - Number(((clock.origin + BigInt(from)) % size + size) % size);
	};
	return { step, first: roundDown(step), base: Math.max(roundDown(decade * 100), -Number(clock.origin)) };
}

function paintAxis() {
	const pen = blank(axis), height = axis.clientHeight, { step, first, base } = ticks();
	const inFull = !clock.ticks && step >= 1e6 && timeText(first).length < 17;
	pen.fillStyle = color("rule");
	pen.fillRect(0, height - 1, width, 1);
	for (let time = first, count = 0; time <= state.view.to && count < width; time += step, count++) {
		const x = Math.round(xOf(time));
		pen.fillStyle = color("grey");
		pen.fillRect(x, 6, 1, height);
		pen.fillStyle = color("faint");
		const text = inFull ? `${timeText(time).slice(0, -Math.min(Math.floor(Math.log10(step)), 8))} s`
			: `+${offsetText(time - base, step)}`;
		// A cut label would read as another time.
		if (time >= base && x >= 0 && x + 4 + pen.measureText(text).width <= width)
			pen.fillText(text, x + 4, 12);
	}
	find("#start", HTMLElement).textContent = inFull ? "" : `${timeText(base)} +`;
	find("#span", HTMLElement).textContent = `${durationText(state.view.to - state.view.from)} in view`;
	if (state.range) {
		const text = durationText(state.range.to - state.range.from), room = pen.measureText(text).width + 10;
		const left = Math.max(xOf(state.range.from), 0), right = Math.min(xOf(state.range.to), width);
		const middle = (left + right) / 2, length = right < left ? 0 : Math.max(right - left, room);
		pen.fillStyle = color("blue");
		pen.fillRect(middle - length / 2, 3, length, height - 4);
		pen.fillStyle = color("paper");
		pen.textAlign = "center";
		pen.fillText(length ? text : "", middle, 12);
	}
}

export function paintRulers() {
	paintOverview();
	paintAxis();
}

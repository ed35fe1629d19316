// What is drawn over the tracks: the selection, a range, a wakeup's arrow and an explanation.
import { state } from "../state.js";
import { color } from "../theme.js";
import { MAIN, canvas, fixedHeight, lanesOf, width, xOf } from "./layout.js";
import { bar, caption, extent } from "./paint.js";

/**
 * @typedef {CanvasRenderingContext2D} Pen
 * @typedef {import("./catalog.js").Track} Track
 * @typedef {import("./layout.js").Row} Row
 * @typedef {{track: Track | undefined, time: number}} Spot
 * @typedef {{from: Spot, to: Spot}} Arrow
 * @typedef {{track: Track | undefined, lane: number, ts: number, end: number, color?: string, text?: string}} Box
 * @typedef {{boxes: Box[], arrows: Arrow[]}} Marks
 */

/**
 * The panels set these, and announce "marks".
 * @type {{selection: Marks | null, why: Marks & {ts: number, end: number} | null}}
 */
export const marks = { selection: null, why: null };

/**
 * A track's lane where it is first in sight.
 * @param {Row[]} rows @param {Track | undefined} track
 */
function bandOf(rows, track, lane = MAIN) {
	const row = rows.find((each) => each.track === track);
	const band = row && (lanesOf(row).find((each) => each.lane === lane) || (lane === MAIN && lanesOf(row)[0]));
	return row && band && (row.pinned || band.y >= fixedHeight()) ? band : undefined;
}

/**
 * A box with text is filled, one with only a color is underlined, and any other is outlined.
 * @param {Pen} pen @param {Row[]} rows @param {Box} box
 */
function paintBox(pen, rows, box) {
	const band = bandOf(rows, box.track, box.lane), { x, length } = extent(box.ts, box.end);
	if (!band || !length)
		return;
	if (box.text !== undefined) {
		bar(pen, color(box.color || "ink"), box, band);
		return caption(pen, box.text, box, band, box.color === "yellow" ? "#000" : color("paper"));
	}
	if (box.color)
		return bar(pen, color(box.color), box, { y: band.y + band.height - 2, height: 4 });
	pen.strokeStyle = color("ink");
	pen.lineWidth = 2;
	pen.strokeRect(x, band.y, length, band.height);
}

/** @param {Pen} pen @param {Row[]} rows @param {Arrow} arrow */
function paintArrow(pen, rows, { from, to }) {
	const start = bandOf(rows, from.track), end = bandOf(rows, to.track);
	if (!start || !end)
		return;
	const limit = (/** @type {number} */ x) => Math.min(Math.max(x, -1000), width + 1000);
	const x0 = limit(xOf(from.time)), y0 = start.y + start.height / 2;
	const x1 = limit(xOf(to.time)), y1 = end.y + end.height / 2;
	const path = new Path2D(`M${x0} ${y0} C${x0 - 14} ${(y0 + y1) / 2} ${x1 - 26} ${y1} ${x1 - 6} ${y1}`);
	const ends = new Path2D(`M${x1} ${y1} l-8 -4.5 v9 z`);
	ends.moveTo(x0 + 3, y0);
	ends.arc(x0, y0, 3, 0, 2 * Math.PI);
	for (const [name, thickness] of /** @type {const} */ ([["paper", 4], ["ink", 1.5]])) {
		pen.strokeStyle = pen.fillStyle = color(name);
		pen.lineWidth = thickness;
		pen.stroke(path);
		pen.fill(ends);
	}
}

/** @param {Pen} pen @param {string} name @param {number} opacity @param {number} ts @param {number} end */
function shade(pen, name, opacity, ts, end) {
	pen.globalAlpha = opacity;
	bar(pen, color(name), { ts, end }, { y: 0, height: canvas.clientHeight });
	pen.globalAlpha = 1;
}

/** @param {Pen} pen @param {Row[]} rows */
export function paintMarks(pen, rows) {
	const { view, range, selection } = state;
	if (marks.why) {
		shade(pen, "paper", 0.55, view.from, Math.max(marks.why.ts, view.from));
		shade(pen, "paper", 0.55, Math.min(marks.why.end, view.to), view.to);
	}
	if (range) {
		shade(pen, "blue", 0.14, range.from, range.to);
		for (const edge of [range.from, range.to])
			shade(pen, "blue", 1, edge, edge);
	}
	if (selection && (selection.eid !== undefined || !marks.selection))
		shade(pen, "blue", 0.7, selection.time, selection.time);
	for (const each of [marks.why, marks.why ? null : marks.selection]) {
		if (!each)
			continue;
		each.boxes.forEach((box) => paintBox(pen, rows, box));
		each.arrows.forEach((arrow) => paintArrow(pen, rows, arrow));
	}
	if (marks.why && marks.selection)
		marks.selection.boxes.forEach((box) => paintBox(pen, rows, box));
}

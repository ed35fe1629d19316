// Draws the timeline once a frame, whenever anything in it has changed.
import { beBusy } from "../api.js";
import { blank, find } from "../dom.js";
import { on, state } from "../state.js";
import { color } from "../theme.js";
import { machines } from "../trace.js";
import { FINE, failure } from "./data.js";
import { canvas, fixedHeight, visibleRows, width } from "./layout.js";
import { paintMarks } from "./marks.js";
import { showNames } from "./names.js";
import { paintRow } from "./paint.js";
import { paintRulers } from "./rulers.js";

/**
 * What a reader must know about the picture.
 * @param {import("./layout.js").Row[]} rows
 */
function status(rows) {
	const [{ gaps, otherClocks, partial, outdated, has }] = machines;
	return [
		failure.message,
		state.search && rows.every((row) => row.pinned) && "No thread has that name or pid.",
		partial && "The trace was salvaged from a damaged file.",
		outdated && "An earlier release made this database. Import the trace again to see its run queues.",
		gaps.length && "Events were lost where the timeline is hatched in red.",
		otherClocks.length &&
			`Not drawn, since on another clock: ${otherClocks.map((name) => name || "the top buffer").join(", ")}.`,
		rows.some(({ track }) => track.data && track.data.sampled && track.data.pass === FINE) &&
			"Tracks with ≈ show a sample of their briefest rows; zoom in to see all.",
		!has.includes("cpu") && "Without sched_switch, the trace does not tell who ran.",
	].filter(Boolean).join(" ");
}

function paint() {
	const pen = blank(canvas), rows = visibleRows();
	for (const row of [...rows].reverse()) // the pinned ones cover what scrolls under them
		paintRow(pen, row);
	pen.fillStyle = color("grey");
	pen.fillRect(0, fixedHeight() - 1, width, 1);
	paintMarks(pen, rows);
	showNames(rows);
	paintRulers();
	const element = find("#status", HTMLElement), text = status(rows);
	if (element.textContent !== text)
		element.textContent = element.title = text;
	if (!performance.getEntriesByName("drawn").length && rows.some((row) => row.track.data))
		performance.mark("drawn");
}

export function startPainting() {
	let waiting = false;
	on(["state", "layout", "data", "marks", "theme"], () => {
		if (waiting)
			return;
		waiting = true;
		const done = beBusy();
		requestAnimationFrame(() => {
			waiting = false;
			done();
			paint();
		});
	});
}

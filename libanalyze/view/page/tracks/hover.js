// What is under the pointer, and the tooltip that tells of it.
import { find } from "../dom.js";
import { countText, durationText, timeText } from "../time.js";
import { trackOfThread } from "./catalog.js";
import { itemAt, spanKindOf } from "./data.js";
import { EVENTS, MAIN, lanesOf, timeAt, visibleRows } from "./layout.js";
import { marks } from "./marks.js";
import { gapsOf, meaningOf, unknownTimes, valueText } from "./paint.js";

/**
 * @typedef {import("./catalog.js").Track} Track
 * @typedef {import("./data.js").Item} Item
 * @typedef {{track: Track, lane: number, time: number, item: Item | undefined}} Hit
 */

const tooltip = find("#tooltip", HTMLElement);
const PIXELS_OF_SLACK = 2;

/** @param {number} x @param {number} y @returns {Hit | undefined} */
export function hitAt(x, y) {
	const row = visibleRows().find((each) => y >= each.y && y < each.y + each.height);
	if (!row)
		return undefined;
	const lanes = lanesOf(row), band = lanes.find((each) => y <= each.y + each.height) || lanes[lanes.length - 1];
	const time = timeAt(x), lane = band ? band.lane : MAIN;
	return { track: row.track, lane, time, item: itemAt(row.track, lane, time, timeAt(x + PIXELS_OF_SLACK) - time) };
}

/** @param {Track} track @param {number} lane */
export function isEventLane(track, lane) {
	return lane === EVENTS && (track.kind === "cpu" || track.kind === "thread");
}

/** @param {Track} track @param {Item} item */
export function titleOf(track, item) {
	if (track.kind === "thread" && item.lane === MAIN)
		return `${meaningOf(item.label)[1]}${item.label === "Running" ? ` on CPU ${item.value}` : ` (${item.label})`}`;
	if (track.kind === "cpu" || track.kind === "thread") {
		const kind = spanKindOf(track, item.lane);
		return kind ? `${item.label || "unnamed"}: ${kind.noun}` : item.quiet ? "Idle" : item.label;
	}
	if (track.kind === "kind") {
		const thread = trackOfThread(track.machine, item.value);
		return `${track.title}${item.label && `: ${item.label}`}${thread ? `, in ${thread.title}` : ""}`;
	}
	if (item.low === null || item.high === null)
		return "Not known";
	const values = [...new Set([item.low, item.high])].map((value) => valueText(track, value)).join(" to ");
	if (track.kind === "events")
		return `${track.data && track.data.sampled ? "About " : ""}${values} events`;
	return `${track.title}${item.label && ` = ${item.label}`}: ${values}`;
}

/** @param {Track} track @param {Item} item */
function describe(track, item) {
	const length = durationText(item.end - item.ts), title = titleOf(track, item);
	if (item.merged) {
		const count = `${track.data && track.data.sampled ? "At least " : ""}${countText(item.count)}`;
		return [`${count} in ${length} from ${timeText(item.ts)}`, `Among them: ${title}`,
			"Zoom in to tell them apart."];
	}
	return [
		title,
		item.open ? `From ${timeText(item.ts)}; its end was not seen`
			: item.end > item.ts ? `${length} from ${timeText(item.ts)}` : `At ${timeText(item.ts)}`,
		["", "Inferred: a missing event was assumed.", "Cut: events are missing, so this may be wrong."][item.quality],
	];
}

/** @param {Hit} hit */
function linesFor({ track, lane, time, item }) {
	const holds = (/** @type {{ts: number, end: number}} */ interval) => interval.ts <= time && time < interval.end;
	const gap = gapsOf(track).find(holds);
	const part = marks.why && lane === MAIN &&
		marks.why.boxes.find((box) => box.track === track && box.text && holds(box));
	return [
		gap ? `${gap.count ? `${countText(gap.count)} events` : "Events"} of CPU ${gap.cpu} lost: ${gap.kind}` : "",
		...item ? describe(track, item) : [],
		!item && track.data && unknownTimes(track, track.data).some(holds) ? "The trace does not tell." : "",
		part ? `Why: ${part.text}` : "",
	].filter(Boolean);
}

export function hideTooltip() {
	tooltip.hidden = true;
}

/** @param {PointerEvent} event */
export function showTooltip(event) {
	const hit = hitAt(event.offsetX, event.offsetY), lines = hit ? linesFor(hit) : [];
	tooltip.textContent = lines.join("\n");
	tooltip.hidden = !lines.length;
	tooltip.style.left = "0";
	tooltip.style.left = `${Math.max(Math.min(event.clientX + 14, window.innerWidth - tooltip.offsetWidth - 4), 0)}px`;
	tooltip.style.top = `${event.clientY + 16}px`;
}

// The mouse: zooming, panning, selecting and measuring.
import { explainSelection } from "../panels/selection.js";
import { change, on, pan, state, zoom } from "../state.js";
import { hideTooltip, hitAt, isEventLane, showTooltip } from "./hover.js";
import { canvas, scrollBy, timeAt, width } from "./layout.js";
import { names } from "./names.js";
import { axis, overview, overviewTimeAt } from "./rulers.js";

/** @typedef {{x: number, y: number}} Point */

const PIXELS_OF_CLICK = 3;

/**
 * Where the pointer is over the timeline, if it is.
 * @type {{x: number | null}}
 */
export const pointer = { x: null };

/**
 * @param {HTMLElement} element
 * @param {(start: Point, event: PointerEvent) => {drag: (now: Point) => void, click?: () => void}} begin
 */
export function onDrag(element, begin) {
	element.addEventListener("pointerdown", (down) => {
		if (down.button !== 0)
			return;
		const box = element.getBoundingClientRect(), listening = new AbortController(), { signal } = listening;
		const pointOf = (/** @type {PointerEvent} */ event) =>
			({ x: event.clientX - box.left, y: event.clientY - box.top });
		const gesture = begin(pointOf(down), down);
		let dragged = false;
		element.setPointerCapture(down.pointerId);
		element.addEventListener("pointermove", (event) => {
			dragged = dragged ||
				Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > PIXELS_OF_CLICK;
			if (dragged)
				gesture.drag(pointOf(event));
		}, { signal });
		element.addEventListener("pointerup", () => {
			if (!dragged && gesture.click)
				gesture.click();
		}, { signal });
		element.addEventListener("lostpointercapture", () => listening.abort(), { signal });
	});
}

/**
 * @param {import("../tracks/catalog.js").Track} track
 * @param {number} lane
 * @param {number} time
 * @param {import("./data.js").Item | undefined} item
 */
export function select(track, lane, time, item) {
	const inside = item ? Math.max(Math.min(Math.round(time), item.end - 1), item.ts) : Math.round(time);
	const event = item && isEventLane(track, lane) ? { eid: Number(item.low), time: item.ts } : {};
	change({ selection: { track: track.id, lane, time: inside, ...event }, range: null, tab: "selection" });
}

/** @param {Point} point */
function click({ x, y }) {
	const hit = hitAt(x, y);
	if (hit && hit.item)
		select(hit.track, hit.lane, hit.time, hit.item);
	else
		change({ selection: null, range: null });
}

/**
 * A range that stays within one CPU's or thread's row is of that alone.
 * @param {Point} start @param {boolean} onTracks
 */
function measureFrom(start, onTracks) {
	const trackAt = (/** @type {Point} */ point) => {
		const hit = onTracks ? hitAt(point.x, point.y) : undefined;
		return hit && ["cpu", "thread"].includes(hit.track.kind) ? hit.track.id : "";
	};
	const anchor = Math.round(timeAt(start.x));
	return {
		drag(/** @type {Point} */ now) {
			const time = Math.round(timeAt(now.x)), track = trackAt(now) === trackAt(start) ? trackAt(now) : "";
			const range = time === anchor ? null : { from: Math.min(anchor, time), to: Math.max(anchor, time), track };
			change({ range, selection: null, tab: "selection" });
		},
		click: () => change({ range: null }),
	};
}

/** @param {Point} start */
function panFrom(start) {
	let last = start;
	return {
		drag(/** @type {Point} */ now) {
			pan(timeAt(last.x) - timeAt(now.x));
			scrollBy(last.y - now.y);
			last = now;
		},
		click: () => click(start),
	};
}

/**
 * A drag chooses a new view, and a click moves this one.
 * @param {Point} start
 */
function chooseFrom(start) {
	const anchor = overviewTimeAt(start.x);
	return {
		drag(/** @type {Point} */ now) {
			const time = overviewTimeAt(now.x);
			change({ view: { from: Math.min(anchor, time), to: Math.max(anchor, time) } });
		},
		click: () => pan(anchor - (state.view.from + state.view.to) / 2),
	};
}

/** @param {WheelEvent} event */
function pixelsOf(event) {
	const unit = [1, 30, canvas.clientHeight][event.deltaMode];
	return { x: event.deltaX * unit, y: event.deltaY * unit };
}

/** @param {WheelEvent} event */
function turnWheel(event) {
	event.preventDefault();
	const { x, y } = pixelsOf(event);
	if (event.shiftKey || Math.abs(x) > Math.abs(y))
		pan(timeAt(x || y) - timeAt(0));
	else
		zoom(2 ** (Math.max(Math.min(y * (event.ctrlKey ? 4 : 1), 480), -480) / 240), timeAt(event.offsetX));
}

export function startPointer() {
	onDrag(canvas, (start, event) => event.shiftKey ? measureFrom(start, true) : panFrom(start));
	onDrag(axis, (start) => measureFrom(start, false));
	onDrag(overview, chooseFrom);
	for (const element of [canvas, axis])
		element.addEventListener("wheel", turnWheel, { passive: false });
	names.addEventListener("wheel", (event) => scrollBy(pixelsOf(event).y), { passive: true });
	canvas.addEventListener("dblclick", explainSelection);
	canvas.addEventListener("pointermove", (event) => {
		pointer.x = Math.min(Math.max(event.offsetX, 0), width);
		(event.buttons ? hideTooltip : showTooltip)(event);
	});
	canvas.addEventListener("pointerleave", () => {
		pointer.x = null;
		hideTooltip();
	});
	on(["view"], hideTooltip);
}

// The column of names beside the tracks, with their buttons.
import { button, find, make } from "../dom.js";
import { state, togglePin } from "../state.js";
import { spanKindOf } from "./data.js";
import { FOLDED_LANES, LANES_OF_KIND, arrange, fixedHeight, lanesOf, measure } from "./layout.js";

/** @typedef {import("./layout.js").Row} Row */

export const names = find("#names", HTMLElement);

/**
 * An element stays while it looks the same, so that it keeps the focus and a click that has begun.
 * @type {Map<string, {look: string, element: HTMLElement}>}
 */
let shown = new Map();

/** @param {import("./catalog.js").Track} track */
function groupName(track) {
	return make("div", { class: "group" }, button(track.title, () => {
		track.open = !track.open;
		arrange();
	}, { "class": "name", "title": track.title, "aria-expanded": String(Boolean(track.open || state.search)) }));
}

/**
 * The kind of span, beside the first of its lanes.
 * @param {Row} row
 */
function laneNames(row) {
	const lanes = lanesOf({ ...row, y: 0 }).filter(({ lane }) => lane >= LANES_OF_KIND);
	const kinds = lanes.map(({ lane }) => spanKindOf(row.track, lane).name);
	return lanes.flatMap(({ y, height }, i) => {
		const name = make("span", { class: "lane" }, kinds[i]);
		Object.assign(name.style, { top: `${y}px`, lineHeight: `${height}px` });
		return kinds[i] === kinds[i - 1] || y < 12 ? [] : name;
	});
}

/** @param {Row} row */
function trackName(row) {
	const { track, pinned } = row;
	const isPinned = state.pins.includes(track.id), hidden = (track.lanes || []).length - FOLDED_LANES;
	const title = `${track.machine.key && (pinned || track.kind === "cpu") ? "host " : ""}${track.title}`;
	const inProcess = !pinned && track.parent && track.parent.parent;
	return make("div", { class: inProcess ? "member" : "" },
		make("span", { class: "name", title }, title),
		...laneNames(row),
		Boolean(track.data && track.data.sampled) &&
			make("span", { class: "sampled", title: "Rows shorter than a pixel were sampled. Zoom in to see all." },
				"≈"),
		hidden > 0 && button(track.open ? "−" : `+${hidden}`, () => {
			track.open = !track.open;
			measure();
		}, { class: "more", title: track.open ? "Show fewer levels" : "Show the deeper levels too" }),
		button(isPinned ? "★" : "☆", () => togglePin(track.id),
			{ "class": "pin", "title": isPinned ? "Unpin" : "Pin to the top", "aria-pressed": String(isPinned) }));
}

/** @param {Row[]} rows */
export function showNames(rows) {
	const before = shown;
	shown = new Map();
	for (const row of rows) {
		const { track } = row, key = `${row.pinned} ${track.id}`;
		const look = [track.title, track.open, (track.lanes || []).length, track.data && track.data.sampled,
			state.pins.includes(track.id), Boolean(state.search)].join();
		const old = before.get(key);
		const element = old && old.look === look ? old.element : track.members ? groupName(track) : trackName(row);
		if (!old)
			names.append(element);
		else if (old.element !== element)
			replace(old.element, element);
		element.dataset.track = track.id;
		element.classList.toggle("fixed", row.pinned && fixedHeight() > 0);
		element.classList.toggle("chosen", Boolean(state.selection && state.selection.track === track.id));
		Object.assign(element.style, { top: `${row.y}px`, height: `${row.height}px` });
		shown.set(key, { look, element });
	}
	for (const [key, { element }] of before)
		if (!shown.has(key))
			element.remove();
}

/** @param {HTMLElement} old @param {HTMLElement} element */
function replace(old, element) {
	const focused = old.contains(document.activeElement) && document.activeElement;
	old.replaceWith(element);
	const successor = focused && element.querySelector(`button.${focused.className}`);
	if (successor instanceof HTMLElement)
		successor.focus();
}

// The keyboard.
import { find } from "./dom.js";
import { explainSelection } from "./panels/selection.js";
import { TABS } from "./panels/tabs.js";
import { around, change, pan, state, togglePin, wholeTrace, zoom } from "./state.js";
import { toggleTheme } from "./theme.js";
import { trackOf } from "./tracks/catalog.js";
import { itemAt } from "./tracks/data.js";
import { MAIN, canvas, lanesOf, neighbor, reveal, scrollBy, timeAt, width } from "./tracks/layout.js";
import { marks } from "./tracks/marks.js";
import { pointer, select } from "./tracks/pointer.js";

const MS_OF_TAP = 120; // a key that is pressed moves the view as far as holding it this long
const MS_TO_HALVE = 200, MS_TO_CROSS = 1000;

/**
 * What holding a key for so many milliseconds does. By position, so that any layout has them together.
 * @type {Record<string, (ms: number) => void>}
 */
const MOTIONS = {
	KeyW: (ms) => zoom(2 ** (-ms / MS_TO_HALVE), center()),
	KeyS: (ms) => zoom(2 ** (ms / MS_TO_HALVE), center()),
	KeyA: (ms) => pan((state.view.from - state.view.to) * ms / MS_TO_CROSS),
	KeyD: (ms) => pan((state.view.to - state.view.from) * ms / MS_TO_CROSS),
};

/** @type {Map<string, number>} for each key that is held, the time up to which it has had its effect */
const held = new Map();

function center() {
	const { selection, view } = state;
	if (pointer.x === null && selection && selection.time > view.from && selection.time < view.to)
		return selection.time;
	return timeAt(pointer.x === null ? width / 2 : pointer.x);
}

/** @param {number} now */
function move(now) {
	for (const [code, since] of held) {
		if (now > since) {
			MOTIONS[code](Math.min(now - since, MS_OF_TAP));
			held.set(code, now);
		}
	}
	if (held.size)
		requestAnimationFrame(move);
}

/** @param {string} code */
function hold(code) {
	if (held.has(code))
		return;
	MOTIONS[code](MS_OF_TAP);
	if (!held.size)
		requestAnimationFrame(move);
	held.set(code, performance.now() + MS_OF_TAP);
}

function selectedTrack() {
	return state.selection ? trackOf(state.selection.track) : undefined;
}

function selectedPeriod() {
	const [box] = marks.selection ? marks.selection.boxes : [];
	return state.range ||
		(box ? { from: box.ts, to: box.end } : marks.why && { from: marks.why.ts, to: marks.why.end });
}

/**
 * What a track has nearest to a time, in each of its lanes from the top.
 * @param {import("./tracks/catalog.js").Track} track @param {number} time
 */
function stopsOf(track, time) {
	return lanesOf({ track, y: 0, height: 0, pinned: false }).map(({ lane }) =>
		({ lane, item: lane === MAIN && track.kind !== "kind" ? undefined : itemAt(track, lane, time, Infinity) }))
		.filter(({ lane, item }) => item || lane === MAIN);
}

/** @param {number} direction */
function stepAcross(direction) {
	const { selection } = state, time = selection ? selection.time : timeAt(width / 2);
	let track = selectedTrack();
	const stops = track ? stopsOf(track, time) : [];
	let stop = stops[stops.findIndex(({ lane }) => selection && lane === selection.lane) + direction];
	if (!stop) {
		track = neighbor(track, direction);
		[stop] = track ? stopsOf(track, time) : [];
	}
	if (!track)
		return;
	reveal(track);
	select(track, stop ? stop.lane : MAIN, time, stop && stop.item);
}

/** @param {number} direction */
function stepAlong(direction) {
	const track = selectedTrack(), period = selectedPeriod(), { selection, view } = state;
	if (!track || !selection || !period)
		return pan(direction * (view.to - view.from) / 10);
	let time = direction > 0 ? Math.max(period.to, selection.time + 1) : period.from - 1, item;
	if (selection.lane !== MAIN || !["cpu", "thread"].includes(track.kind)) { // it has room between its items
		const items = (track.data ? track.data.items : []).filter((each) => each.lane === selection.lane);
		item = direction > 0 ? items.find((each) => each.ts >= time) : items.reverse().find((each) => each.ts <= time);
		if (!item)
			return pan(direction * (view.to - view.from) / 2);
		time = item.ts;
	}
	select(track, selection.lane, time, item);
	if (time < view.from || time > view.to)
		pan(time - (view.from + view.to) / 2);
}

/** @type {Record<string, () => void>} */
const COMMANDS = {
	"0": () => change({ view: wholeTrace() }),
	"f": () => {
		const period = selectedPeriod();
		if (period)
			change({ view: around(period) });
	},
	"p": () => state.selection && selectedTrack() && togglePin(state.selection.track),
	"y": explainSelection,
	"t": toggleTheme,
	"/": () => find("#search", HTMLInputElement).select(),
	"?": () => find("#help", HTMLDialogElement).showModal(),
	"escape": () => change({ selection: null, range: null, why: null }),
	...Object.fromEntries(TABS.map((tab, i) => [String(i + 1), () => change({ tab })])),
};

/**
 * These have another meaning in the panels.
 * @type {Record<string, () => void>}
 */
const STEPS = {
	arrowleft: () => stepAlong(-1),
	arrowright: () => stepAlong(1),
	arrowup: () => stepAcross(-1),
	arrowdown: () => stepAcross(1),
	pageup: () => scrollBy(-canvas.clientHeight / 2),
	pagedown: () => scrollBy(canvas.clientHeight / 2),
};

/** @param {KeyboardEvent} event */
function press(event) {
	const target = /** @type {HTMLElement} */ (event.target), key = (event.key || "").toLowerCase();
	if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]"))
		return;
	if (target.matches("input:not([type=checkbox]), textarea, select")) {
		if (key === "escape" || (key === "enter" && target.id === "search"))
			canvas.focus();
		return;
	}
	const command = COMMANDS[key] || (!target.closest("#panels, #tabs") && STEPS[key]);
	if (event.code in MOTIONS)
		hold(event.code);
	else if (command)
		command();
	else
		return;
	event.preventDefault();
}

export function startKeys() {
	document.addEventListener("keydown", press);
	document.addEventListener("keyup", (event) => held.delete(event.code));
	window.addEventListener("blur", () => held.clear());
}

// The list of events, which follows the timeline and leads it.
import { Outlet, ask, beBusy } from "../api.js";
import { aside, find, make } from "../dom.js";
import { change, on, pan, state } from "../state.js";
import { relative, timeText } from "../time.js";
import { makeChoosable } from "./places.js";
import { formOf } from "./tabs.js";

/**
 * @typedef {import("../time.js").Integer} Integer
 * @typedef {{ts: Integer, eid: number | null, cpu: number, pid: number, comm: string, name: string, text: string}}
 *   Event
 */

const MS_OF_REST = 150;

/** The selection if it is in view, or else the middle of the view. */
function focus() {
	const { selection, view } = state;
	return selection && selection.time >= view.from &&
		selection.time <= view.to ? selection.time : (view.from + view.to) / 2;
}

/** @param {number} time */
function bringIntoView(time) {
	if (time < state.view.from || time > state.view.to)
		pan(time - (state.view.from + state.view.to) / 2);
}

export function startEvents() {
	const form = formOf("events"), result = find("#events .result", HTMLElement), outlet = new Outlet(result);
	/** @type {Event[]} */
	let events = [];
	let chosenHere = false, timer = 0, done = () => {};

	/** @param {Event} event */
	function choose(event) {
		const time = relative(event.ts), track = `${form.machine().prefix}cpu:${event.cpu}`;
		change({ selection: event.eid === null ? { track, time, lane: 0 } : { track, time, lane: 1, eid: event.eid },
			range: null });
		bringIntoView(time);
	}

	/** @param {Event} event */
	function rowOf(event) {
		const time = relative(event.ts);
		const cells = [timeText(time), String(event.cpu), event.comm ? `${event.comm} (${event.pid})` : "", event.name,
			event.text];
		const row = make("tr", { class: time < state.view.from || time > state.view.to ? "outside" : "" },
			...cells.map((text) => make("td", {}, text)));
		return makeChoosable(row, () => {
			chosenHere = true; // so the list stays as it is
			choose(event);
			chosenHere = false;
		});
	}

	async function load() {
		const time = Math.round(focus()), { selection } = state;
		const filters = Object.fromEntries(["event", "pid", "cpu", "filter"].map((name) => [name, form.value(name)]));
		events = [];
		await outlet.load("Searching…", async (signal) => {
			events = await ask("events", { machine: form.machine().key, around: timeText(time), ...filters }, signal);
			const head = make("tr", {},
				...["time", "CPU", "thread", "event", "fields"].map((text) => make("th", {}, text)));
			return [events.length ? make("table", {}, make("thead", {}, head), make("tbody", {}, ...events.map(rowOf)))
				: aside("No event matches.")];
		});
		const chosen = events.findIndex((event) => selection && event.eid === selection.eid);
		const next = chosen >= 0 ? chosen : events.findIndex((event) => relative(event.ts) >= time);
		const row = result.querySelectorAll("tbody tr")[next >= 0 ? next : events.length - 1];
		if (row instanceof HTMLElement) {
			row.setAttribute("aria-current", "true");
			result.scrollTop = row.offsetTop - result.clientHeight / 2;
		}
	}

	function follow() {
		if (state.tab !== "events" || chosenHere)
			return;
		clearTimeout(timer);
		done();
		done = beBusy();
		timer = window.setTimeout(() => load().then(done), MS_OF_REST);
	}

	form.element.addEventListener("submit", load);
	find("#events [name=machine]", HTMLElement).addEventListener("change", load);
	form.button("earlier").addEventListener("click", () => events.length && choose(events[0]));
	form.button("later").addEventListener("click", () => events.length && choose(events[events.length - 1]));
	on(["tab", "view", "selection"], follow);
	follow();
}

// The state as the URL's fragment. Links must keep working, so docs/view.md lists these names.
import { beBusy } from "./api.js";
import { around, change, on, state, wholeTrace } from "./state.js";
import { parseTime, timeText } from "./time.js";
import { machines, threadWithPid } from "./trace.js";

/** @typedef {import("./state.js").State} State */

const MS_OF_REST = 250; // a gesture becomes one step of the history when it has rested this long

/** @param {Partial<State>} changes to the present state */
export function linkTo(changes = {}) {
	const { view, pins, search, selection, range, why, tab } = { ...state, ...changes };
	const parts = [["from", timeText(view.from)], ["to", timeText(view.to)]];
	if (pins.length)
		parts.push(["pin", pins.join(",")]);
	if (search)
		parts.push(["search", search]);
	if (selection) {
		const which = selection.eid === undefined ? selection.lane || "" : `e${selection.eid}`;
		parts.push(["select", `${selection.track}@${timeText(selection.time)}${which && `,${which}`}`]);
	}
	if (range)
		parts.push(["range", `${range.track && `${range.track}@`}${timeText(range.from)},${timeText(range.to)}`]);
	if (why) {
		const times = why.to === undefined ? [why.from] : [why.from, why.to];
		const subject = why.cpu === undefined ? why.pid : `cpu:${why.cpu}`;
		parts.push(["why", `${why.machine && `${why.machine}/`}${subject}@${times.map(timeText)}`]);
	}
	if (tab !== "findings")
		parts.push(["tab", tab]);
	const readable = (/** @type {string} */ text) => text.replace(/[^\w.,:@/-]+/gu, encodeURIComponent);
	return `#${parts.map(([name, value]) => `${name}=${readable(value)}`).join("&")}`;
}

/**
 * "WHAT`TIME`,MORE"
 * @param {string | null} text
 */
function split(text) {
	const at = (text || "").lastIndexOf("@");
	const [time, more] = (text || "").slice(at + 1).split(",");
	return { what: (text || "").slice(0, Math.max(at, 0)), time: parseTime(time), more: more || "" };
}

/** @param {string | null} text @returns {State["selection"]} */
function readSelection(text) {
	const { what: track, time, more } = split(text);
	if (Number.isNaN(time))
		return null;
	return /^e\d+$/.test(more) ? { track, time, lane: 1, eid: Number(more.slice(1)) }
		: { track, time, lane: parseInt(more, 10) || 0 };
}

/** @param {string | null} text @returns {State["range"]} */
function readRange(text) {
	const { what: track, time: from, more } = split(text);
	return parseTime(more) > from ? { track, from, to: parseTime(more) } : null;
}

/** @param {string | null} text @returns {State["why"]} */
function readQuestion(text) {
	const { what, time: from, more } = split(text);
	const match = /^(?:(host)\/)?(cpu:)?(\d+)$/.exec(what);
	if (!match || Number.isNaN(from))
		return null;
	const question = { machine: match[1] || "", [match[2] ? "cpu" : "pid"]: Number(match[3]), from };
	return parseTime(more) > from ? { ...question, to: parseTime(more) } : question;
}

/**
 * What the fragment asks for. Its pids need the threads.
 * @returns {State}
 */
export function readLink() {
	const link = new URLSearchParams(location.hash.slice(1));
	const list = (/** @type {string} */ name) => (link.get(name) || "").split(",").filter(Boolean);
	const from = parseTime(link.get("from")), to = parseTime(link.get("to")), at = parseTime(link.get("at"));
	const threads = list("pid").flatMap((pid) => threadWithPid(machines[0], Number(pid), at) || []);
	const timed = !Number.isNaN(at);
	const selection = readSelection(link.get("select")) ||
		(timed ? { track: threads.length ? threads[0].id : "", time: at, lane: 0 } : null);
	const why = readQuestion(link.get("why"));
	return {
		view: to > from ? { from, to } : timed ? around({ from: at - 3e6, to: at + 3e6 }) : wholeTrace(),
		pins: [...new Set([...list("pin"), ...threads.map((thread) => thread.id)])],
		search: link.get("search") || "",
		selection,
		range: readRange(link.get("range")),
		why,
		tab: link.get("tab") || (timed && threads.length ? "selection" : "findings"),
	};
}

export function followHistory() {
	let timer = 0, done = () => {};
	const settle = () => {
		clearTimeout(timer);
		history.replaceState(null, "", linkTo());
		done();
	};
	on(["state"], () => {
		clearTimeout(timer);
		done();
		done = beBusy();
		timer = window.setTimeout(() => {
			if (location.hash !== linkTo())
				history.pushState(null, "", linkTo());
			done();
		}, MS_OF_REST);
	});
	window.addEventListener("popstate", () => {
		change(readLink());
		settle();
	});
	settle();
}

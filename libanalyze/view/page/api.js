// Asking the server, and saying so when it has gone.
import { aside, fill, find, make } from "./dom.js";

/**
 * @typedef {Record<string, string | number | null | undefined>} Parameters
 * @typedef {{columns: string[], rows: any[][], cells: string[][], notes: string[]}} Table
 */

const MS_BETWEEN_CHECKS = 3000;
const GONE = "tdview has stopped, so nothing more can be loaded. Start it again and open its new URL; " +
	"the part of this one after # leads back to this view.";
let pending = 0;

/** Mark the page as busy until the function that this gives is called. */
export function beBusy() {
	let done = false;
	pending++;
	document.body.setAttribute("aria-busy", "true");
	return () => {
		pending -= done ? 0 : 1;
		done = true;
		document.body.setAttribute("aria-busy", String(pending > 0));
	};
}

/** @param {boolean} gone */
function sayGone(gone) {
	const alert = find("#alert", HTMLElement);
	if (!gone && alert.textContent !== GONE)
		return; // another alert is still true
	alert.textContent = gone ? GONE : "";
	alert.hidden = !gone;
}

/**
 * Integers that a double cannot hold become text.
 * @param {string} json
 */
function parse(json) {
	if (!/\d{16}/.test(json))
		return JSON.parse(json);
	return JSON.parse(json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|[-\d][-+.\de]*/g,
		(token) => /^-?\d{16,}$/.test(token) ? `"${token}"` : token));
}

/** @param {string} url @param {AbortSignal} [signal] */
async function get(url, signal) {
	try {
		const response = await fetch(url, { signal });
		const text = await response.text();
		sayGone(response.status === 403); // another run has taken the port
		return { ok: response.ok, text };
	} catch (error) {
		if (signal && signal.aborted)
			throw error;
		sayGone(true);
		return { ok: false, text: "tdview does not answer." };
	}
}

/** @param {string} path @param {Parameters} parameters @param {AbortSignal} [signal] @returns {Promise<any>} */
export async function ask(path, parameters = {}, signal = undefined) {
	const query = new URLSearchParams();
	for (const [name, value] of Object.entries(parameters))
		if (value !== undefined && value !== null && value !== "")
			query.set(name, String(value));
	const done = beBusy();
	try {
		const { ok, text } = await get(`api/${path}?${query}`, signal);
		if (!ok)
			throw new Error(text);
		return parse(text);
	} finally {
		setTimeout(done); // after whoever waits for the answer has used it
	}
}

export function watchServer() {
	setInterval(() => document.hidden || get("icon.svg"), MS_BETWEEN_CHECKS);
}

/** The part of a panel that shows one answer at a time. A new question cancels the one before. */
export class Outlet {
	/** @param {Element} element */
	constructor(element) {
		this.element = element;
		this.controller = new AbortController();
	}

	/** @param {...import("./dom.js").Content} content */
	show(...content) {
		this.controller.abort();
		fill(this.element, ...content);
	}

	/**
	 * @param {string} waiting what to say if it takes a while
	 * @param {(signal: AbortSignal) => Promise<import("./dom.js").Content[]>} work
	 */
	async load(waiting, work) {
		this.controller.abort();
		const { signal } = this.controller = new AbortController();
		const timer = setTimeout(() => signal.aborted || fill(this.element, aside(waiting)), 200);
		const content = await work(signal).catch((error) => [make("p", { class: "error" }, error.message)]);
		clearTimeout(timer);
		if (!signal.aborted)
			fill(this.element, ...content);
		return !signal.aborted;
	}
}

/**
 * A row of a table, by the names of its columns.
 * @param {Table} table @param {any[]} row
 */
export function named(table, row) {
	return /** @type {Record<string, any>} */ (Object.fromEntries(table.columns.map((name, i) => [name, row[i]])));
}

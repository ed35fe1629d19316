// The machines that are shown, and their threads.
import { ask } from "./api.js";
import { clock, relative } from "./time.js";

/**
 * @typedef {import("./time.js").Integer} Integer
 * @typedef {{cpu: number, ts: number, end: number, kind: string, count: number | null}} Gap
 * @typedef {{name: string, owner: string, count: number, noun: string}} SpanKind
 * @typedef {{name: string, summary: string, defined: boolean}} LatencyKind
 *
 * @typedef {object} Thread
 * @property {string} id of its track: "thread:128", or "thread:128.2" for the second with that pid
 * @property {string} comm
 * @property {number} utid
 * @property {number} pid
 * @property {number | null} tgid
 * @property {number} start -Infinity if its creation was not seen
 * @property {boolean} idle
 * @property {number} work orders the list
 *
 * @typedef {object} Machine
 * @property {string} key "" for the viewed trace, or "host"
 * @property {string} prefix of the ids of its tracks
 * @property {string} name
 * @property {number} first
 * @property {number} last
 * @property {boolean} partial
 * @property {boolean} outdated an earlier release made its database
 * @property {number} events
 * @property {number[]} cpus
 * @property {Gap[]} gaps
 * @property {string[]} has the kinds of track that it has rows for
 * @property {string[]} otherClocks
 * @property {SpanKind[]} spanKinds
 * @property {LatencyKind[]} latencyKinds
 * @property {Map<number, Thread>} threads by utid
 */

/** @type {Machine[]} */
export const machines = [];
export const bounds = { first: 0, last: 1 };

/** @param {string} key @param {any} about */
function addMachine(key, about) {
	const gaps = about.gaps.map((/** @type {any} */ gap) => ({ ...gap, ts: relative(gap.ts), end: relative(gap.end) }));
	const first = relative(about.first), last = relative(about.last);
	machines.push({ ...about, key, prefix: key && `${key}/`, first, last, gaps, threads: new Map() });
	bounds.first = Math.min(bounds.first, first);
	bounds.last = Math.max(bounds.last, last);
}

export async function loadMachines() {
	const about = await ask("about");
	clock.origin = BigInt(about.first);
	clock.ticks = about.ticks;
	addMachine("", about);
	if (about.hasHost)
		addMachine("host", await ask("about", { machine: "host" }));
}

/** @param {Machine} machine */
export async function loadThreads(machine) {
	/** @type {[string, number, number, number | null, Integer | null, number, Integer][]} */
	const rows = await ask("threads", { machine: machine.key });
	/** @type {Map<number, number>} */
	const lives = new Map();
	for (const [comm, utid, pid, tgid, start, idle, work] of rows) {
		const life = (lives.get(pid) || 0) + 1;
		lives.set(pid, life);
		machine.threads.set(utid, {
			id: `${machine.prefix}thread:${pid}${life > 1 ? `.${life}` : ""}`,
			comm, utid, pid, tgid,
			start: start === null ? -Infinity : relative(start),
			idle: Boolean(idle),
			work: idle ? -1 : Number(work),
		});
	}
}

/**
 * The thread that had a pid at a time.
 * @param {Machine} machine @param {number} pid @param {number} time
 */
export function threadWithPid(machine, pid, time) {
	/** @type {Thread | undefined} */
	let found;
	for (const thread of machine.threads.values())
		if (thread.pid === pid && !thread.idle && (!found || (thread.start <= time && thread.start > found.start)))
			found = thread;
	return found;
}

/** @param {string} key */
export function machineOf(key) {
	return machines.find((machine) => machine.key === key) || machines[0];
}

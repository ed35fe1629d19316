// Every track and group that the trace has, in the order in which they are listed.
import { countText } from "../time.js";
import { machineOf, machines } from "../trace.js";

/**
 * @typedef {import("../trace.js").Machine} Machine
 * @typedef {import("../trace.js").Thread} Thread
 *
 * @typedef {object} Track
 * @property {string} id
 * @property {Machine} machine
 * @property {string} kind "group", or as in timeline/tracks.c
 * @property {string | number} owner the CPU, the utid or the name that the server takes
 * @property {string} title
 * @property {Track} [parent]
 * @property {Track[]} [members] of a group
 * @property {boolean} [open] a group shows its members, and a track all its lanes
 * @property {Thread} [thread]
 * @property {number[]} [lanes] those that it has had items in, from the top
 * @property {import("./data.js").Data} [data]
 */

/** @type {Map<string, Track>} */
const byId = new Map();
/** @type {Track[]} */
export const topLevel = [];

const PER_CPU = [
	{ kind: "cpu", group: "CPUs", title: "" },
	{ kind: "runqueue", group: "Run queues", title: " run queue" },
	{ kind: "frequency", group: "Frequency", title: " frequency" },
	{ kind: "idle", group: "Idle states", title: " idle state" },
];

/** @param {Machine} machine @param {string} kind @param {string | number} owner @param {string} title */
function track(machine, kind, owner, title, id = `${machine.prefix}${kind}${owner === "" ? "" : `:${owner}`}`) {
	/** @type {Track} */
	const made = byId.get(id) || { id, machine, kind, owner, title };
	byId.set(id, made);
	return made;
}

/** @param {Machine} machine @param {string} key @param {string} title @param {Track[]} members */
function group(machine, key, title, members, open = true) {
	const made = Object.assign(track(machine, "group", key, title), { members, title });
	made.open = made.open === undefined ? open : made.open;
	for (const member of members)
		member.parent = made;
	return made;
}

/**
 * The busiest process first, and in it the busiest thread.
 * @param {Machine} machine
 */
function processes(machine) {
	/** @type {Map<string | number, {work: number, threads: Thread[]}>} */
	const byProcess = new Map();
	for (const thread of machine.threads.values()) {
		const key = thread.idle ? "idle" : thread.tgid === null ? thread.id : thread.tgid;
		const process = byProcess.get(key) || { work: 0, threads: [] };
		process.work += thread.work;
		process.threads.push(thread);
		byProcess.set(key, process);
	}
	return Array.from(byProcess).sort(([, a], [, b]) => b.work - a.work).map(([key, { threads }]) => {
		const leader = threads.find((thread) => thread.pid === key), idle = key === "idle";
		const members = threads.sort((a, b) => b.work - a.work).map((thread) => Object.assign(
			track(machine, "thread", thread.utid, `${thread.comm} (${thread.pid})`, thread.id), { thread }));
		if (members.length === 1)
			return members[0];
		const name = leader ? `${leader.comm} (${key})` : `Process ${key}`;
		return group(machine, `process-${key}`, idle ? "Idle threads" : `${name}, ${countText(members.length)} threads`,
			members, !idle);
	});
}

/** @param {Machine} machine */
function groupsOfCpus(machine) {
	return PER_CPU.filter(({ kind }) => kind === "cpu" || machine.has.includes(kind)).map((each) =>
		group(machine, each.kind, titled(machine, each.group), machine.cpus.map((cpu) =>
			track(machine, each.kind, cpu, `CPU ${cpu}${each.title}`)), each.kind === "cpu"));
}

/** @param {Machine} machine @param {string} title */
function titled(machine, title) {
	return machines.length > 1 ? `${machine.key ? "Host" : "Guest"}: ${title}` : title;
}

/** @param {Machine} machine */
function otherTracks(machine) {
	const kinds = [
		...machine.latencyKinds.filter((kind) => kind.defined),
		...machine.spanKinds.filter((kind) => kind.owner === "device" && kind.count),
	];
	return [
		track(machine, "events", "", titled(machine, "Events")),
		...kinds.map((kind) => track(machine, "kind", kind.name, kind.name)),
	];
}

/** Again once the threads are known. */
export function buildCatalog() {
	topLevel.length = 0;
	for (const machine of machines)
		topLevel.push(...groupsOfCpus(machine), ...otherTracks(machine));
	for (const machine of machines)
		if (machine.threads.size)
			topLevel.push(group(machine, "threads", titled(machine, `Threads: ${countText(machine.threads.size)}`),
				processes(machine)));
}

/**
 * A plot, or a kind of tdlat, becomes a track when it is first named.
 * @param {string} id
 */
export function trackOf(id) {
	const match = byId.has(id) ? null : /^(?:(host)\/)?(plot|kind):([^,]+)$/.exec(id);
	return match ? track(machineOf(match[1] || ""), match[2], match[3], match[3], id) : byId.get(id);
}

/** @param {Machine} machine @param {number | null | undefined} utid */
export function trackOfThread(machine, utid) {
	const thread = machine.threads.get(Number(utid));
	return thread && typeof utid === "number" ? byId.get(thread.id) : undefined;
}

/** @param {Machine} machine @param {number | null | undefined} cpu */
export function trackOfCpu(machine, cpu) {
	return byId.get(`${machine.prefix}cpu:${cpu}`);
}

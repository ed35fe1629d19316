// A trace's times do not fit a double, so the page counts from the trace's start, and the server from 0.

/** @typedef {number | string} Integer as the server gives it: one of 16 digits or more is text */

export const clock = { origin: 0n, ticks: false };

/** @param {Integer} ts */
export function relative(ts) {
	return Number(BigInt(typeof ts === "number" ? Math.round(ts) : ts) - clock.origin);
}

/** @param {number} time */
export function absolute(time) {
	return String(clock.origin + BigInt(Math.round(time)));
}

/**
 * As the tools print a time, and take one.
 * @param {number} time
 */
export function timeText(time) {
	const ts = absolute(time);
	if (clock.ticks)
		return ts;
	const digits = ts.replace("-", "").padStart(10, "0");
	return `${ts.startsWith("-") ? "-" : ""}${digits.slice(0, -9)}.${digits.slice(-9)}`;
}

/**
 * The reverse of timeText(); NaN for anything else.
 * @param {string | null} text
 */
export function parseTime(text) {
	const match = /^(-?\d{1,19})(?:\.(\d{1,9}))?$/.exec(text || "");
	if (!match || (clock.ticks && match[2]))
		return NaN;
	return relative(clock.ticks ? match[1] : match[1] + (match[2] || "").padEnd(9, "0"));
}

/** @param {number} length */
function unitOf(length) {
	const power = Math.min(Math.floor(Math.log10(Math.max(length, 1)) / 3), 3);
	return { size: 1000 ** power, name: ["ns", "us", "ms", "s"][power] };
}

/**
 * With three digits, as the tools print a duration.
 * @param {number} length
 */
export function durationText(length) {
	if (clock.ticks)
		return `${Math.round(length)} ticks`;
	const { size, name } = unitOf(Number(length.toPrecision(3)));
	const amount = length / size;
	return `${amount.toFixed(size === 1 || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2)} ${name}`;
}

/**
 * A multiple of `step`, with no digit lost.
 * @param {number} length @param {number} step
 */
export function offsetText(length, step) {
	const { size, name } = unitOf(step);
	return clock.ticks ? countText(length) : `${countText(length / size)} ${name}`;
}

/** @param {number} count */
export function countText(count) {
	return count.toLocaleString("en-US", { maximumFractionDigits: 3 });
}

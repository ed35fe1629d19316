// Light and dark, and the colors that the canvas takes from the style sheet.
import { announce } from "./state.js";

/** @type {Map<string, string>} */
const colors = new Map();
/** @type {Map<string, CanvasPattern>} */
const patterns = new Map();
const system = matchMedia("(prefers-color-scheme: dark)");

function isDark() {
	return document.documentElement.dataset.theme === "dark";
}

/** @param {string} theme */
function apply(theme) {
	document.documentElement.dataset.theme = theme;
	colors.clear();
	patterns.clear();
	announce("theme");
}

// A cookie, since local storage belongs to one port, and each run has another.
function chosen() {
	const match = /\btdview-theme=(light|dark)/.exec(document.cookie);
	return match ? match[1] : system.matches ? "dark" : "light";
}

export function startTheme() {
	apply(chosen());
	system.addEventListener("change", () => apply(chosen()));
}

export function toggleTheme() {
	const theme = isDark() ? "light" : "dark";
	document.cookie = `tdview-theme=${theme}; path=/; max-age=31536000; samesite=strict`;
	apply(theme);
}

/** @param {string} name of a variable in view.css */
export function color(name) {
	const value = colors.get(name) || getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
	colors.set(name, value);
	return value;
}

/**
 * The same label always has the same color.
 * @param {string} label @param {boolean} pale
 */
export function colorOf(label, pale = false) {
	let hash = 2166136261;
	for (let i = 0; i < label.length; i++)
		hash = Math.imul(hash ^ label.charCodeAt(i), 16777619);
	hash = Math.imul(hash ^ hash >>> 15, 0x2c1b3c6d);
	const hue = (hash >>> 0) % 360, shade = (hash >>> 16) % 3 * 4;
	if (pale)
		return isDark() ? `hsl(${hue} 28% ${26 + shade}%)` : `hsl(${hue} 45% ${76 + shade}%)`;
	return isDark() ? `hsl(${hue} 50% ${32 + shade}%)` : `hsl(${hue} 62% ${62 + shade}%)`;
}

/**
 * Slanted lines.
 * @param {CanvasRenderingContext2D} pen @param {string} name of a color
 */
export function hatching(pen, name) {
	const known = patterns.get(name);
	if (known)
		return known;
	const tile = Object.assign(document.createElement("canvas"), { width: 6, height: 6 });
	const tilePen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
	tilePen.fillStyle = color(name);
	for (let i = 0; i < 6; i++)
		tilePen.fillRect(i, 5 - i, 1, 1);
	const pattern = /** @type {CanvasPattern} */ (pen.createPattern(tile, "repeat"));
	patterns.set(name, pattern);
	return pattern;
}

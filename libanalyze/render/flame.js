// Zoom, search and keys for the flame graph that this script is part of.
(() => {
	"use strict";

	/**
	 * @typedef {{name: string, start: number, end: number}} Part
	 * @typedef {Part & {element: SVGElement, y: number, tip: string}} Frame
	 */

	/** @param {Element} parent @param {string} selector */
	const find = (parent, selector) => /** @type {HTMLInputElement} */ (parent.querySelector(selector));
	const graph = /** @type {SVGElement} */ (/** @type {Element} */ (document.currentScript).closest("svg.flame"));
	const all = (/** @type {string} */ selector) => /** @type {SVGElement[]} */ ([...graph.querySelectorAll(selector)]);
	const status = find(graph, ".status");
	const search = find(graph, "input");
	const labelPixels = 24;

	/**
	 * In the file's order: by start, and callers before their callees.
	 * @type {Frame[]}
	 */
	const frames = all(".frame").map((element) => ({
		element,
		name: String(find(element, "text").textContent),
		tip: String(find(element, "title").textContent),
		start: Number(element.dataset.start),
		end: Number(element.dataset.start) + Number(element.dataset.weight),
		y: Number(element.getAttribute("y")),
	}));
	if (!frames.length)
		return;
	const undrawn = all(".undrawn").map((element) => ({ name: String(element.dataset.name), element }));
	const root = frames[0];
	const hint = status.textContent;
	let zoomed = root, current = root, result = hint;

	/** @param {Frame} target */
	function zoom(target) {
		zoomed = target;
		const span = zoomed.end - zoomed.start;
		const pixels = graph.getBoundingClientRect().width;
		for (const frame of frames) {
			const from = Math.max(frame.start, zoomed.start);
			const share = Math.max(Math.min(frame.end, zoomed.end) - from, 0) / span;
			frame.element.setAttribute("x", `${100 * (from - zoomed.start) / span}%`);
			frame.element.setAttribute("width", `${100 * share}%`);
			frame.element.classList.toggle("outside", share === 0);
			frame.element.classList.toggle("caller", frame.y < zoomed.y);
			if (pixels)
				frame.element.classList.toggle("narrow", share * pixels < labelPixels);
		}
	}

	/**
	 * Names are full of brackets and dots, as in "[asleep]". So text is a regular expression only if it has one of
	 * the other special characters, and no name contains it as it is.
	 * @param {string} text
	 * @returns {(name: string) => boolean}
	 */
	function matcher(text) {
		const contains = (/** @type {string} */ name) => text !== "" && name.toLowerCase().includes(text.toLowerCase());
		if (!/[$^|*+?\\]/.test(text) || [...frames, ...undrawn].some(({ name }) => contains(name)))
			return contains;
		try {
			const pattern = new RegExp(text, "i");
			return (name) => pattern.test(name);
		} catch {
			return contains;
		}
	}

	/**
	 * Where the frames of one name lie that are too narrow to draw; see list_undrawn() in flame.c.
	 * @param {{name: string, element: SVGElement}} entry
	 */
	function partsOf({ name, element }) {
		let end = 0;
		return String(element.dataset.parts).split(" ").map((pair) => {
			const [gap, weight] = pair.split("+").map(Number), start = end + gap;
			end = start + weight;
			return { name, start, end };
		});
	}

	/**
	 * A match within a match counts once.
	 * @param {Part[]} parts
	 */
	function shareOf(parts) {
		let covered = 0, reached = 0;
		for (const { start, end } of parts.sort((a, b) => a.start - b.start)) {
			covered += Math.max(end - Math.max(start, reached), 0);
			reached = Math.max(reached, end);
		}
		return `${(100 * covered / root.end).toFixed(1)}%`;
	}

	function highlight() {
		const matches = matcher(search.value);
		const drawn = frames.filter((frame) =>
			frame.element.classList.toggle("match", frame !== root && matches(frame.name)));
		const unseen = undrawn.filter(({ name }) => matches(name)).flatMap(partsOf);
		const share = shareOf([...drawn, ...unseen]), bound = all(".unlisted").length ? "at least " : "";
		const visible = share === shareOf(drawn) ? "" : ` (${shareOf(drawn)} in frames wide enough to draw)`;
		result = search.value ? `Matches cover ${bound}${share}${visible}` : hint;
		status.textContent = result;
	}

	function reset() {
		search.value = "";
		highlight();
		zoom(root);
	}

	/**
	 * Only one frame at a time is reached by Tab.
	 * @param {Frame} frame
	 */
	function makeCurrent(frame) {
		current.element.removeAttribute("tabindex");
		frame.element.setAttribute("tabindex", "0");
		current = frame;
	}

	/** @param {string} key @returns {Frame | undefined} */
	function neighbor(key) {
		const shown = frames.filter((frame) => frame.start < zoomed.end && frame.end > zoomed.start);
		const before = shown.slice(0, shown.indexOf(current)).reverse(), after = shown.slice(before.length + 1);
		if (key === "ArrowUp")
			return before.find((frame) => frame.y < current.y);
		if (key === "ArrowDown")
			return after.find((frame) => frame.y > current.y && frame.start < current.end);
		return (key === "ArrowLeft" ? before : after).find((frame) => frame.y === current.y);
	}

	/** @param {KeyboardEvent} event */
	function press(event) {
		const next = event.key.startsWith("Arrow") && (neighbor(event.key) || current);
		if (next) {
			next.element.setAttribute("tabindex", "0");
			next.element.focus();
			makeCurrent(next);
		} else if (event.key === "Enter" || event.key === " ") {
			zoom(current);
		} else {
			return;
		}
		event.preventDefault();
	}

	// Listening for focus on a frame itself would make each a stop for Tab.
	graph.addEventListener("keyup", (event) => {
		if (event.target === current.element)
			status.textContent = current.tip;
	});
	graph.addEventListener("keydown", (event) => event.target === current.element && press(event));
	for (const frame of frames) {
		frame.element.setAttribute("role", "button");
		frame.element.addEventListener("click", () => {
			makeCurrent(frame);
			zoom(frame);
		});
		frame.element.addEventListener("mouseenter", () => { status.textContent = frame.tip; });
		frame.element.addEventListener("mouseleave", () => { status.textContent = result; });
	}
	search.addEventListener("input", highlight);
	find(graph, "button").addEventListener("click", reset);
	document.addEventListener("keydown", (event) => event.key === "Escape" && reset());
	window.addEventListener("resize", () => zoom(zoomed));
	makeCurrent(root);
	zoom(root);
})();

// Zoom and search for the flame graph that this script is part of.
(() => {
	"use strict";
	const graph = document.currentScript.closest("svg.flame");
	const status = graph.querySelector(".status");
	const search = graph.querySelector("input");
	const labelPixels = 24;

	// In the file's order: by start, and callers before their callees.
	const frames = Array.from(graph.querySelectorAll(".frame"), (element) => ({
		element,
		name: element.querySelector("text").textContent,
		start: Number(element.dataset.start),
		end: Number(element.dataset.start) + Number(element.dataset.weight),
		y: Number(element.getAttribute("y")),
	}));
	if (!frames.length)
		return;
	const root = frames[0];
	const hint = status.textContent;
	let focus = root;
	let result = hint;

	function zoom(target) {
		focus = target;
		const span = focus.end - focus.start;
		const pixels = graph.getBoundingClientRect().width;
		for (const frame of frames) {
			const from = Math.max(frame.start, focus.start);
			const share = Math.max(Math.min(frame.end, focus.end) - from, 0) / span;
			frame.element.setAttribute("x", `${100 * (from - focus.start) / span}%`);
			frame.element.setAttribute("width", `${100 * share}%`);
			frame.element.classList.toggle("outside", share === 0);
			frame.element.classList.toggle("caller", frame.y < focus.y);
			if (pixels)
				frame.element.classList.toggle("narrow", share * pixels < labelPixels);
		}
	}

	// What is not a regular expression, such as "operator(", is looked for as it is.
	function matcher(text) {
		try {
			const pattern = new RegExp(text, "i");
			return (name) => pattern.test(name) || name.includes(text);
		} catch {
			return (name) => name.includes(text);
		}
	}

	function highlight() {
		const matches = matcher(search.value);
		let covered = 0;
		let reached = 0;
		for (const frame of frames) {
			const found = search.value !== "" && frame !== root && matches(frame.name);
			frame.element.classList.toggle("match", found);
			if (found && frame.end > reached) { // a match within a match counts once
				covered += frame.end - frame.start;
				reached = frame.end;
			}
		}
		result = search.value ? `Matches cover ${(100 * covered / root.end).toFixed(1)}%` : hint;
		status.textContent = result;
	}

	function reset() {
		search.value = "";
		highlight();
		zoom(root);
	}

	for (const frame of frames) {
		const tip = frame.element.querySelector("title").textContent;
		frame.element.addEventListener("click", () => zoom(frame));
		frame.element.addEventListener("mouseenter", () => { status.textContent = tip; });
		frame.element.addEventListener("mouseleave", () => { status.textContent = result; });
	}
	search.addEventListener("input", highlight);
	graph.querySelector("button").addEventListener("click", reset);
	document.addEventListener("keydown", (event) => event.key === "Escape" && reset());
	window.addEventListener("resize", () => zoom(focus));
	zoom(root);
})();

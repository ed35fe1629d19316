// Sortable tables, and the switch between light and dark.
(() => {
	"use strict";

	// A number sorts by its exact value, in data-value, and not by the text with its unit.
	function key(cell) {
		if ("value" in cell.dataset)
			return Number(cell.dataset.value);
		return cell.classList.contains("null") ? null : cell.textContent;
	}

	function compare(a, b) {
		if (typeof a === "number" && typeof b === "number")
			return a - b;
		return String(a).localeCompare(String(b), undefined, { numeric: true });
	}

	function sortBy(header) {
		const table = header.closest("table");
		const before = header.getAttribute("aria-sort");
		const descending = before ? before === "ascending" : header.classList.contains("number");
		for (const other of header.parentElement.cells)
			other.removeAttribute("aria-sort");
		header.setAttribute("aria-sort", descending ? "descending" : "ascending");
		const rows = Array.from(table.tBodies[0].rows, (row) => [key(row.cells[header.cellIndex]), row]);
		rows.sort(([a], [b]) => {
			if (a === null || b === null)
				return (a === null) - (b === null);
			return descending ? compare(b, a) : compare(a, b);
		});
		for (const [, row] of rows)
			table.tBodies[0].append(row);
	}

	for (const button of document.querySelectorAll("th button"))
		button.addEventListener("click", () => sortBy(button.parentElement));

	document.getElementById("theme").addEventListener("click", () => {
		const root = document.documentElement;
		root.dataset.theme = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
	});
})();

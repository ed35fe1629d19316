// Sortable tables, the switch between light and dark, and fitting the page to a window and to paper.
(() => {
	"use strict";
	const root = document.documentElement;
	const paperPixels = 690; // the width of A4 within its margins

	/**
	 * A number sorts by its exact value, in data-value, and not by the text with its unit.
	 * @param {HTMLElement} cell
	 */
	function key(cell) {
		if ("value" in cell.dataset)
			return Number(cell.dataset.value);
		return cell.classList.contains("null") ? null : cell.textContent;
	}

	/** @param {number | string} a @param {number | string} b */
	function compare(a, b) {
		if (typeof a === "number" && typeof b === "number")
			return a - b;
		return String(a).localeCompare(String(b), undefined, { numeric: true });
	}

	/** @param {HTMLTableElement} table @param {HTMLTableCellElement} header */
	function sortBy(table, header) {
		const before = header.getAttribute("aria-sort");
		const descending = before ? before === "ascending" : header.classList.contains("number");
		for (const other of table.rows[0].cells)
			other.removeAttribute("aria-sort");
		header.setAttribute("aria-sort", descending ? "descending" : "ascending");
		const rows = Array.from(table.tBodies[0].rows, (row) => ({ value: key(row.cells[header.cellIndex]), row }));
		rows.sort(({ value: a }, { value: b }) => {
			if (a === null || b === null)
				return Number(a === null) - Number(b === null);
			return descending ? compare(b, a) : compare(a, b);
		});
		for (const { row } of rows)
			table.tBodies[0].append(row);
	}

	function sortOnClick() {
		for (const table of document.querySelectorAll("table")) {
			for (const header of table.rows[0].cells)
				header.addEventListener("click", () => sortBy(table, header));
		}
	}

	/**
	 * A browser may refuse storage to a file; the theme then lasts as long as the page.
	 * @param {(storage: Storage) => unknown} use
	 */
	function withStorage(use) {
		try {
			return use(localStorage);
		} catch {
			return null;
		}
	}

	function switchThemes() {
		const chosen = withStorage((storage) => storage.getItem("tdtools-theme"));
		if (chosen === "light" || chosen === "dark")
			root.dataset.theme = chosen;
		/** @type {HTMLElement} */ (document.getElementById("theme")).addEventListener("click", () => {
			const theme = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
			root.dataset.theme = theme;
			withStorage((storage) => storage.setItem("tdtools-theme", theme));
		});
	}

	// The menu has as many lines as the window's width makes it.
	function jumpBelowMenu() {
		const menu = /** @type {HTMLElement} */ (document.querySelector("nav"));
		const measure = () => root.style.setProperty("--menu", `${menu.offsetHeight}px`);
		new ResizeObserver(measure).observe(menu);
		measure();
	}

	// Paper cannot be scrolled or clicked, so tables are unfolded, and shrunk until all their columns fit.
	function fitToPaper() {
		/** @type {HTMLDetailsElement[]} */
		let folded = [];
		window.addEventListener("beforeprint", () => {
			folded = Array.from(document.querySelectorAll("details")).filter((details) => !details.open);
			folded.forEach((details) => { details.open = true; });
			root.classList.add("printing", "measuring");
			const tables = Array.from(document.querySelectorAll("table"));
			const widths = tables.map((table) => table.offsetWidth);
			tables.forEach((table, i) => table.style.setProperty("--fit", `${Math.min(paperPixels / widths[i], 1)}`));
			root.classList.remove("measuring");
		});
		window.addEventListener("afterprint", () => {
			folded.forEach((details) => { details.open = false; });
			root.classList.remove("printing");
		});
	}

	sortOnClick();
	switchThemes();
	jumpBelowMenu();
	fitToPaper();
})();

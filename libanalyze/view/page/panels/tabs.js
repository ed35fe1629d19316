// The tabs below the timeline, and the divider that sizes them.
import { fill, find, make } from "../dom.js";
import { change, on, state } from "../state.js";
import { machineOf, machines } from "../trace.js";

const buttons = Array.from(find("#tabs", HTMLElement).querySelectorAll("button"));
export const TABS = buttons.map((button) => String(button.dataset.tab));

function showTab() {
	const shown = TABS.includes(state.tab) ? state.tab : TABS[0];
	TABS.forEach((tab, i) => {
		buttons[i].setAttribute("aria-selected", String(tab === shown));
		find(`#${tab}`, HTMLElement).hidden = tab !== shown;
	});
}

export function startTabs() {
	TABS.forEach((tab, i) => buttons[i].addEventListener("click", () => change({ tab })));
	on(["tab"], showTab);
	showTab();
}

/**
 * A panel's form. It offers a choice of machine if there are two.
 * @param {string} tab
 */
export function formOf(tab) {
	const element = find(`#${tab} form`, HTMLFormElement), choice = find(`#${tab} [name=machine]`, HTMLSelectElement);
	fill(choice, ...machines.map(({ key }) => make("option", { value: key }, key ? "Host" : "Guest")));
	choice.hidden = machines.length < 2;
	element.addEventListener("submit", (event) => event.preventDefault());
	return {
		element,
		machine: () => machineOf(choice.value),
		value: (/** @type {string} */ name) => String(new FormData(element).get(name) || "").trim(),
		button: (/** @type {string} */ name) => find(`#${tab} button[name=${name}]`, HTMLButtonElement),
	};
}

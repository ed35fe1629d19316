// Names with their values, and stacks, as the panels show them.
import { make } from "../dom.js";

/** @param {string[][]} facts */
export function factsOf(facts) {
	return make("dl", {}, ...facts.flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]));
}

/**
 * The innermost frame first.
 * @param {Record<string, any>} row
 */
export function stacksOf(row) {
	return [["Kernel stack", row.kernel_stack], ["User stack", row.user_stack]].filter(([, text]) => text)
		.map(([title, text]) =>
			make("div", {}, make("h3", {}, title), make("pre", {}, text.split(";").reverse().join("\n"))));
}

// Making and finding elements. Text is only ever set as text, never as HTML.

/** @typedef {Node | string | null | false} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {...Content} children
 */
export function make(tag, attributes = {}, ...children) {
	const element = document.createElement(tag);
	for (const [name, value] of Object.entries(attributes))
		element.setAttribute(name, value);
	fill(element, ...children);
	return element;
}

/** @param {Element} element @param {...Content} children */
export function fill(element, ...children) {
	element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/** @param {string} text @param {() => void} action @param {Record<string, string>} attributes */
export function button(text, action, attributes = {}) {
	const element = make("button", { type: "button", ...attributes }, text);
	element.addEventListener("click", action);
	return element;
}

/** @param {string} text */
export function aside(text) {
	return make("p", { class: "aside" }, text);
}

/**
 * @template {Element} Type
 * @param {string} selector
 * @param {new () => Type} type
 * @returns {Type}
 */
export function find(selector, type) {
	const element = document.querySelector(selector);
	if (!(element instanceof type))
		throw new Error(`the page lacks ${selector}`);
	return element;
}

/**
 * Clear a canvas, at the screen's resolution; drawing is in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function blank(canvas) {
	const scale = window.devicePixelRatio;
	canvas.width = Math.round(canvas.clientWidth * scale);
	canvas.height = Math.round(canvas.clientHeight * scale);
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	pen.scale(scale, scale);
	pen.font = "11px system-ui, sans-serif";
	pen.textBaseline = "middle";
	return pen;
}

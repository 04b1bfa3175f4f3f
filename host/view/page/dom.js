// Small helpers for the document and for numbers. The page's scripts share one scope.

/**
 * Makes an element. Strings become text nodes, so no name from a recording is ever read as markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean>} [attributes]
 * @param {...(Node | string)} children
 */
function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * Replaces an element's children, of which there may be too many to pass as arguments.
 * @param {Element} parent
 * @param {Node[]} children
 */
function fill(parent, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) fragment.append(child);
  parent.replaceChildren(fragment);
  return parent;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement & {disabled: boolean, value: string}} */ (
    document.getElementById(id));
}

/**
 * A button that keeps the focus when it is drawn again, by its key.
 * @param {string} key
 * @param {() => void} action
 * @param {Record<string, string | number | boolean>} attributes
 * @param {...(Node | string)} children
 */
function button(key, action, attributes, ...children) {
  const element = el("button", { "data-key": key, ...attributes }, ...children);
  element.onclick = action;
  return element;
}

/**
 * The inside of a button of the class "entry".
 * @param {string} name
 * @param {string} figure
 */
function entryParts(name, figure) {
  return [el("span", { class: "name", title: name }, name), el("span", { class: "number" }, figure)];
}

/**
 * @param {string} id
 * @param {string[][]} items A colour's variable and its meaning.
 */
function showLegend(id, items) {
  fill(byId(id), items.map(([colour, text]) =>
    el("span", {}, el("i", { style: `background: var(${colour})` }), text)));
}

/**
 * Runs the action for a key, if there is one. An action that returns false passes the key on.
 * @param {KeyboardEvent} event
 * @param {Record<string, () => unknown>} actions
 */
function handleKeys(event, actions) {
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
  if (actions[event.key]() === false) return;
  event.preventDefault();
  event.stopPropagation();
}

/**
 * The keys that move through a list.
 * @param {number} index
 * @param {number} length
 * @param {(index: number) => void} moveTo
 */
function listKeys(index, length, moveTo) {
  const page = 15;
  const to = (/** @type {number} */ target) => () => length && moveTo(clamp(target, 0, length - 1));
  return {
    ArrowDown: to(index + 1), ArrowUp: to(index - 1), PageDown: to(index + page),
    PageUp: to(index - page), Home: to(0), End: to(length - 1),
  };
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

/**
 * @param {number} part
 * @param {number} whole
 */
function shareOf(part, whole) {
  return whole ? 100 * part / whole : 0;
}

/** @param {number} share */
function formatShare(share) {
  return `${share.toFixed(2)}%`;
}

/** @param {number} value */
function formatSigned(value, digits = 2) {
  return (value < 0 ? "−" : "+") + Math.abs(value).toFixed(digits);
}

const wholeNumbers = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} count */
function formatCount(count) {
  return wholeNumbers.format(count);
}

/** @param {number} nanoseconds */
function formatTime(nanoseconds) {
  if (nanoseconds >= 1e9) return `${Number((nanoseconds / 1e9).toFixed(2))} s`;
  if (nanoseconds >= 1e6) return `${Number((nanoseconds / 1e6).toFixed(1))} ms`;
  return nanoseconds ? `${Number((nanoseconds / 1e3).toFixed(1))} µs` : "0";
}

/** @param {number} bytes */
function formatSize(bytes) {
  if (bytes >= 2 ** 30) return `${Number((bytes / 2 ** 30).toFixed(1))} GiB`;
  if (bytes >= 2 ** 20) return `${Number((bytes / 2 ** 20).toFixed(1))} MiB`;
  return bytes >= 2 ** 10 ? `${Number((bytes / 2 ** 10).toFixed(1))} KiB` : `${Math.round(bytes)} B`;
}

const UNITS = {
  count: { quantity: "count", format: formatCount },
  nanoseconds: { quantity: "time", format: formatTime },
  bytes: { quantity: "size", format: formatSize },
};

/**
 * @param {number} amount
 * @param {ProfileEvent} event
 */
function formatAmount(amount, event) {
  return UNITS[event.unit].format(amount);
}

/**
 * Draws, and gives the focus back to the button that has replaced the focused one.
 * @param {() => void} draw
 */
function keepingFocus(draw) {
  const key = document.activeElement?.getAttribute("data-key");
  draw();
  if (key && document.activeElement === document.body)
    /** @type {?HTMLElement} */ (document.querySelector(`[data-key="${CSS.escape(key)}"]`))?.focus();
}

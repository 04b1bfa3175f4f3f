// Keeps the reader's place in the page's address, and the steps that led there in the history.
//
// The address names functions and events and gives times in nanoseconds, so it still means the same
// in a page that was exported again. What a page doesn't have is ignored.

/** Browsers refuse a page that writes its history more often than this, over a long run. */
const HISTORY_INTERVAL_MS = 100, HISTORY_BURST = 50;

/**
 * How one member of the state stands in the address.
 * @template Value
 * @typedef {object} Parameter
 * @property {string} name
 * @property {(value: Value) => string[]} write
 * @property {(texts: string[]) => Value | undefined} read
 */

/**
 * @param {string} name
 * @returns {Parameter<boolean>}
 */
function flagParameter(name) {
  return { name, write: isOn => [isOn ? "1" : "0"], read: ([text]) => text !== "0" };
}

/**
 * @param {string} name
 * @param {string[]} [choices]
 * @returns {Parameter<string>}
 */
function textParameter(name, choices) {
  return { name, write: text => [text], read: ([text]) => !choices || choices.includes(text) ? text : undefined };
}

/**
 * @param {string} name
 * @param {(number: number) => boolean} [isValid]
 * @returns {Parameter<?number>}
 */
function numberParameter(name, isValid = () => true) {
  return {
    name, write: number => [String(number)],
    read: ([text]) => /^-?\d+$/.test(text) && isValid(Number(text)) ? Number(text) : undefined,
  };
}

/**
 * @param {string} name
 * @param {(nanoseconds: number) => number} toUnits
 * @param {number} unitNs
 * @returns {Parameter<?TickRange>}
 */
function rangeParameter(name, toUnits, unitNs) {
  return {
    name,
    write: range => range ? [`${Math.round(range.from * unitNs)}-${Math.round(range.to * unitNs)}`] : [],
    read([text]) {
      const [from, to] = text.split("-").map(nanoseconds => toUnits(Number(nanoseconds)));
      return to > from ? { from, to } : undefined;
    },
  };
}

/**
 * @param {Model} model
 * @param {string[]} views
 * @returns {{[Key in keyof State]: Parameter<State[Key]>}}
 */
function stateParameters({ functions, events, tracks, diff, tickNs, tickCount }, views) {
  const ids = new Map(functions.map(({ label, id }) => [label, id]));
  /** @type {(name: string) => Parameter<number[]>} */
  const pathParameter = name => ({
    name, write: path => path.map(id => functions[id].label),
    read(labels) {
      const path = labels.map(label => ids.get(label) ?? -1);
      return path.includes(-1) ? path.slice(0, path.indexOf(-1)) : path;
    },
  });
  // Two events may have one name.
  const eventLabels = distinctLabels(events.map(({ name }, i) => diff && i % 2 === 0 ? `${name} before` : name));
  return {
    view: textParameter("view", views),
    event: {
      name: "event", write: event => [eventLabels[event]],
      read: ([label]) => [...events.keys()].find(event => eventLabels[event] === label && (!diff || event % 2)),
    },
    range: rangeParameter("range", ns => clamp(Math.round(ns / tickNs), 0, diff ? 0 : tickCount), tickNs),
    tid: numberParameter("thread", tid => !diff && tracks.some(track => track.tid === tid)),
    query: textParameter("search"),
    fn: { name: "function", write: id => [functions[id].label], read: ([label]) => ids.get(label) },
    inverted: flagParameter("inverted"),
    byBefore: flagParameter("before"),
    zoom: pathParameter("zoom"),
    cursor: pathParameter("cursor"),
    sortKey: textParameter("sort"),
    descending: flagParameter("descending"),
    showsSource: flagParameter("source"),
    line: numberParameter("line"),
    stretch: rangeParameter("stretch", ns => ns / 1000, 1000),
    delay: numberParameter("delay"),
    theme: textParameter("theme", ["light", "dark"]),
  };
}

class Address {
  /**
   * @param {Model} model
   * @param {string[]} views
   * @param {State} usual What the address leaves unsaid.
   */
  constructor(model, views, usual) {
    this.usual = usual;
    this.parameters = /** @type {[keyof State, Parameter<unknown>][]} */ (
      Object.entries(stateParameters(model, views)));
    /** The place that the address has, or is about to get. */
    this.place = "";
    this.gesture = "";
    this.isStepDue = false;
    this.busyUntil = -Infinity;
    this.timer = 0;
  }

  /** @returns {State} */
  read() {
    const given = new URLSearchParams(location.hash.slice(1));
    const state = { ...this.usual };
    for (const [key, { name, read }] of this.parameters)
      if (given.has(name)) Object.assign(state, { [key]: read(given.getAll(name)) ?? state[key] });
    clearTimeout(this.timer);
    Object.assign(this, { timer: 0, gesture: "", isStepDue: false, place: this.placeOf(state) });
    return state;
  }

  /** @param {State} state */
  placeOf(state) {
    const isUsual = (/** @type {keyof State} */ key) => JSON.stringify(state[key]) === JSON.stringify(this.usual[key]);
    return String(new URLSearchParams(this.parameters.flatMap(([key, { name, write }]) =>
      isUsual(key) ? [] : write(state[key]).map(text => [name, text]))));
  }

  /**
   * Makes a step that Back undoes. The steps of one gesture, such as typing, make one together.
   * @param {State} state
   * @param {string} gesture
   */
  step(state, gesture) {
    this.isStepDue ||= this.placeOf(state) !== this.place && (!gesture || gesture !== this.gesture);
    this.gesture = gesture;
    this.amend(state);
  }

  /**
   * Changes the present step.
   * @param {State} state
   */
  amend(state) {
    const place = this.placeOf(state), now = performance.now();
    if (place === this.place) return;
    this.place = place;
    if (this.timer) return;
    this.busyUntil = Math.max(this.busyUntil, now - HISTORY_BURST * HISTORY_INTERVAL_MS) + HISTORY_INTERVAL_MS;
    if (this.busyUntil > now) this.timer = setTimeout(() => this.write(), this.busyUntil - now);
    else this.write();
  }

  write() {
    const method = this.isStepDue ? "pushState" : "replaceState";
    this.timer = 0;
    this.isStepDue = false;
    try {
      history[method](null, "", `#${this.place}`);
    } catch {
      // In a frame without an address of its own, the page works on without a history.
    }
  }
}

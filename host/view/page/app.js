// The page's state, its header and tabs, and its start.

/**
 * @typedef {object} State
 * @property {string} view
 * @property {number} event In a comparison, the one after.
 * @property {?TickRange} range
 * @property {?number} tid
 * @property {string} query
 * @property {number} fn The chosen function, or -1.
 * @property {number[]} zoom The functions from the flame graph's root down.
 * @property {number[]} cursor Likewise, to the box that the keys are on.
 * @property {boolean} inverted
 * @property {boolean} byBefore
 * @property {string} sortKey The table's column, once the user has picked one.
 * @property {boolean} descending
 * @property {boolean} showsSource
 * @property {?number} line The annotation's cursor, among the lines of all listings.
 * @property {?TickRange} stretch What the schedule shows, in microseconds.
 * @property {?number} delay The chosen one of the schedule's list.
 * @property {string} theme Or "" for the system's.
 *
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {() => void} render
 * @property {() => Record<string, () => unknown>} keys
 * @property {(search: Search, matches: Matches) => string} [describeHidden] Which matches it leaves out.
 */

const PART_COLOURS = ["--user", "--second-part", "--third-part", "--kernel"];
/** The timeline chooses samples, which these views aren't made of. */
const OWN_TIME_VIEWS = ["heap", "schedule"];

class App {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    /** @type {State} */
    this.state = {
      view: model.firstView, event: model.diff ? 1 : 0, range: null, tid: null, query: "", fn: -1,
      zoom: [], cursor: [], inverted: false, byBefore: false, sortKey: "", descending: true, showsSource: true,
      line: null, stretch: null, delay: null, theme: "",
    };
    /** @type {Map<number, Weights>} By event, under the present filter. */
    this.weighed = new Map();
    /** @type {Map<number, Weights>} And under none. */
    this.weighedWhole = new Map();
    /** @type {?Search} */
    this.search = null;
    this.isRendering = false;
    this.timeline = model.diff || !model.events.length ? null : new Timeline(this);
    /** @type {{id: string, title: string, view: View}[]} */
    this.tabs = [
      ...model.schedule ? [{ id: "schedule", title: "Schedule", view: new ScheduleView(this, model.schedule) }] : [],
      ...model.heap ? [{ id: "heap", title: "Heap", view: new HeapView(this, model.heap) }] : [],
      { id: "flame", title: "Flame graph", view: new FlameView(this) },
      ...model.diff
        ? [{ id: "changes", title: "Changes", view: new ChangesView(this) }]
        : [{ id: "functions", title: "Functions", view: new FunctionsView(this) },
           { id: "annotation", title: "Annotation", view: new AnnotationView(this) }],
      { id: "facts", title: "Board and trust", view: new FactsView(this) },
    ];
    this.setUpHeader();
    this.setUpTabs();
    this.setUpKeys();
    this.address = new Address(model, this.tabs.map(({ id }) => id), { ...this.state });
    onpopstate = () => this.followAddress();
  }

  followAddress() {
    const { element } = this.tab().view;
    const hadFocus = element.closest("[role=tabpanel]")?.contains(document.activeElement);
    this.apply(this.address.read());
    if (hadFocus || document.activeElement === document.body) this.tab().view.element.focus({ preventScroll: true });
  }

  setUpHeader() {
    const { model } = this;
    const board = Object.fromEntries(model.recordings[model.recordings.length - 1].board);
    byId("subtitle").textContent =
      [board.Host, board.Architecture, board.Kernel && `Linux ${board.Kernel}`, board.CPU]
        .filter(fact => fact && fact !== "(none)").join(" · ");
    fill(byId("event"), model.events.map((event, i) => el("option", { value: i }, event.name))
      .filter((_, i) => !model.diff || i % 2));
    byId("event").onchange = () => this.update({ event: Number(byId("event").value) });
    byId("theme").onclick = () => this.switchTheme();
    byId("show-keys").onclick = showKeys;
    byId("search").oninput = () => this.update({ query: byId("search").value }, "typing");
    showPart(model);
    if (model.diff) showVerdict(model.diff);
    matchMedia("(prefers-color-scheme: dark)").onchange = onresize = () => this.apply({});
  }

  setUpTabs() {
    byId("last-view-key").textContent = String(this.tabs.length);
    fill(byId("tabs"), this.tabs.map(({ id, title }) => button(
      id, () => this.update({ view: id }), { id: `tab-${id}`, role: "tab", "aria-controls": `view-${id}` },
      title, id === "facts" ? el("span", { id: "limit-count", class: "badge" }) : "")));
    const step = (/** @type {number} */ by) => () => {
      const { id } = this.tabs[(this.tabs.indexOf(this.tab()) + by + this.tabs.length) % this.tabs.length];
      this.update({ view: id });
      byId(`tab-${id}`).focus();
    };
    byId("tabs").onkeydown = event => handleKeys(event, { ArrowLeft: step(-1), ArrowRight: step(1) });
  }

  setUpKeys() {
    const search = byId("search");
    const { events, diff } = this.model;
    const features = [...this.tabs.map(({ id }) => id), this.timeline && "timeline",
                      events.length > (diff ? 2 : 1) && "events"];
    for (const help of document.querySelectorAll("#keys [data-needs]"))
      help.toggleAttribute("hidden", !features.includes(help.getAttribute("data-needs") ?? ""));
    search.onkeydown = event => {
      event.stopPropagation();
      handleKeys(event, { Enter: () => this.go({}), Escape: () => this.go({ query: "" }) });
    };
    document.onkeydown = event => {
      if (document.querySelector("dialog[open]") || event.target === byId("event")) return;
      const own = byId("empty").hidden ? this.tab().view.keys() : {};
      handleKeys(event, {
        ...Object.fromEntries(this.tabs.map(({ id }, i) => [i + 1, () => this.go({ view: id })])),
        ...own,
        "/": () => search.focus(),
        "?": showKeys,
        e: () => this.nextEvent(),
        t: () => this.switchTheme(),
        r: () => byId("plots").focus(),
        Escape: () => {
          if (this.state.query) this.update({ query: "" });
          else if (!own.Escape || own.Escape() === false) this.update({ range: null, tid: null });
        },
      });
    };
  }

  tab() {
    return this.tabs.find(({ id }) => id === this.state.view) ?? this.tabs[0];
  }

  nextEvent() {
    const { events, diff } = this.model;
    if (events.length) this.update({ event: (this.state.event + (diff ? 2 : 1)) % events.length });
  }

  switchTheme() {
    const { theme } = this.state;
    const isDark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    this.update({ theme: isDark ? "light" : "dark" });
  }

  /** @param {number} event */
  weights(event) {
    const weights = this.weighed.get(event) ?? weigh(this.model, event, this.state);
    this.weighed.set(event, weights);
    return weights;
  }

  /** The chosen event's, whatever the range and the thread. */
  wholeWeights() {
    const { event } = this.state;
    const weights = this.weighedWhole.get(event) ?? weigh(this.model, event, { range: null, tid: null });
    this.weighedWhole.set(event, weights);
    return weights;
  }

  /** What the timeline has chosen, in words, or "". */
  filterName() {
    return [this.state.range && "range", this.state.tid !== null && "thread"].filter(Boolean).join(" and ");
  }

  /** The chosen event, and then the others of its group, or the other side of a comparison. */
  series() {
    const { events, diff } = this.model;
    const { event, byBefore } = this.state;
    const group = [...events.keys()].filter(other => other !== event && events[other].group === events[event].group);
    const sides = byBefore ? [event - 1, event] : [event, event - 1];
    return (diff ? sides : [event, ...group]).map(index => this.weights(index));
  }

  /** The events that the chosen one is the sum of, if any. */
  parts() {
    const { events, diff } = this.model;
    const chosen = events[this.state.event];
    if (diff || chosen.part || !chosen.hasAllParts) return [];
    return events.flatMap(({ name, group, part }, event) =>
      part && group === chosen.group ? [{ event, name, colour: PART_COLOURS[(part - 1) % PART_COLOURS.length] }] : []);
  }

  comparedEvent() {
    return this.model.diff?.events[this.state.event >> 1];
  }

  /** @param {number} id */
  isCode(id) {
    return id >= 0 && this.model.functions[id].kind < Kind.MARK;
  }

  /** @param {number} id */
  listingOf(id) {
    return this.model.listings.find(listing => listing.fn === id);
  }

  /**
   * @param {string} view
   * @param {number} fn
   */
  goToFunction(view, fn) {
    this.go({ view, fn, query: this.search?.found[fn] ? this.state.query : "" });
  }

  /** @param {number} fn */
  showFunction(fn) {
    if (this.isCode(fn) && !this.model.diff) this.goToFunction("functions", fn);
  }

  /** @param {number} fn */
  annotate(fn) {
    if (this.isCode(fn) && !this.model.diff) this.goToFunction("annotation", fn);
  }

  /**
   * Searches for that function and no other.
   * @param {{name: string, object: string, label?: string}} wanted
   */
  showInGraph({ name, object, label }) {
    const known = this.model.functions.find(fn => fn.name === name && fn.object === object);
    this.go({ view: "flame", query: `"${label ?? known?.label ?? name}"`, zoom: [] });
  }

  /**
   * Updates, and moves the focus into the view.
   * @param {Partial<State>} change
   */
  go(change) {
    this.update(change);
    this.tab().view.element.focus();
  }

  /**
   * Takes a step, which Back undoes.
   * @param {Partial<State>} change
   * @param {string} [gesture] Steps in a row that name the same one are undone together.
   */
  update(change, gesture = "") {
    this.apply(change);
    this.address.step(this.state, gesture);
  }

  /**
   * Keeps what a view has already drawn. Without a gesture it is no step of its own.
   * @param {Partial<State>} change
   * @param {string} [gesture]
   */
  note(change, gesture) {
    Object.assign(this.state, change);
    if (this.isRendering) return;
    if (gesture === undefined) this.address.amend(this.state);
    else this.address.step(this.state, gesture);
  }

  /** @param {Partial<State>} change */
  apply(change) {
    const { state } = this;
    Object.assign(state, change);
    if ("range" in change || "tid" in change) this.weighed.clear();
    if ("query" in change) this.search = state.query.trim() ? new Search(this.model, state.query) : null;
    this.isRendering = true;
    keepingFocus(() => this.render());
    this.isRendering = false;
  }

  /** @returns {string[][]} Names and values, for the header. */
  totals() {
    const { model, state } = this;
    const { event, all, totalSamples } = this.weights(state.event);
    const compared = this.comparedEvent();
    const name = `Total ${UNITS[event.unit].quantity}`;
    if (compared) {
      const { before, after } = compared;
      const noise = ["Noise", `±${shareOf(compared.period_noise, before.period).toFixed(1)}%`];
      return [["Samples", `${formatCount(before.samples)} → ${formatCount(after.samples)}`],
              [name, `${formatAmount(before.period, event)} → ${formatAmount(after.period, event)}`],
              ["Change", `${formatSigned(compared.total_change_percent, 1)}%`],
              ...model.diff?.compared_by === "time" ? [noise] : []];
    }
    const ticks = state.range ? state.range.to - state.range.from : model.tickCount;
    return [["Samples", formatCount(totalSamples[0])], [name, formatAmount(all, event)],
            ["Duration", formatTime(ticks * model.tickNs)]];
  }

  render() {
    const { model, state } = this;
    const hasEvents = model.events.length > 0;
    const isEmpty = !["facts", ...OWN_TIME_VIEWS].includes(state.view) &&
      !(hasEvents && this.weights(state.event).all);
    document.documentElement.dataset.theme = state.theme;
    byId("limit-count").textContent = String(countLimits(this) || "");
    byId("tooltip").hidden = true;
    byId("event").value = String(state.event);
    byId("search").value = state.query;
    for (const { id } of this.tabs) {
      byId(`tab-${id}`).ariaSelected = String(id === state.view);
      byId(`tab-${id}`).tabIndex = id === state.view ? 0 : -1;
    }
    for (const panel of document.querySelectorAll("[role=tabpanel]"))
      panel.toggleAttribute("hidden", isEmpty || panel.id !== `view-${state.view}`);
    byId("empty").hidden = !isEmpty;
    byId("empty").textContent = hasEvents ? "No samples in this range and thread."
      : model.diff ? "No event has samples in both recordings." : "This profile has no samples.";
    if (hasEvents) {
      fill(byId("totals"), this.totals().map(([name, value]) =>
        el("div", {}, el("dt", {}, name), el("dd", {}, value))));
    }
    byId("timeline").hidden = !this.timeline || OWN_TIME_VIEWS.includes(state.view);
    if (!byId("timeline").hidden) this.timeline?.render();
    if (!isEmpty) this.tab().view.render();
    if (hasEvents) byId("matches").textContent = describeMatches(this, isEmpty ? null : this.tab().view);
  }
}

function showKeys() {
  document.querySelector("dialog")?.showModal();
}

async function start() {
  byId("fallback").hidden = true;
  try {
    const app = new App(await loadModel(byId("data").textContent ?? ""));
    byId("app").hidden = false;
    app.followAddress();
    document.body.dataset.ready = "";
  } catch (error) {
    byId("app").hidden = true;
    byId("fallback").hidden = false;
    byId("fallback-reason").textContent = `This page is damaged, or the browser is too old for it: ${error}`;
    throw error;
  }
}

start();

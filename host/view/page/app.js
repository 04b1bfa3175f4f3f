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
 * @property {boolean} inverted
 * @property {boolean} byBefore
 * @property {boolean} showsSource
 *
 * @typedef {{element: HTMLElement, render: () => void, keys: () => Record<string, () => unknown>}} View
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
      zoom: [], inverted: false, byBefore: false, showsSource: true,
    };
    /** @type {Map<number, Weights>} By event, under the present filter. */
    this.weighed = new Map();
    /** @type {?boolean[]} By function, whether the search finds it. */
    this.found = null;
    this.timeline = model.diff || !model.events.length ? null : new Timeline(this);
    /** @type {{id: string, title: string, view: View}[]} */
    this.tabs = [
      ...model.schedule ? [{ id: "schedule", title: "Schedule", view: new ScheduleView(model.schedule) }] : [],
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
    byId("search").oninput = () => this.update({ query: byId("search").value });
    showPart(model);
    if (model.diff) showVerdict(model.diff);
    matchMedia("(prefers-color-scheme: dark)").onchange = onresize = () => this.update({});
  }

  setUpTabs() {
    const limits = countLimits(this.model);
    byId("last-view-key").textContent = String(this.tabs.length);
    fill(byId("tabs"), this.tabs.map(({ id, title }) => button(
      id, () => this.update({ view: id }), { id: `tab-${id}`, role: "tab", "aria-controls": `view-${id}` },
      title, id === "facts" && limits ? el("span", { class: "badge" }, String(limits)) : "")));
    const step = (/** @type {number} */ by) => () => {
      const { id } = this.tabs[(this.tabs.indexOf(this.tab()) + by + this.tabs.length) % this.tabs.length];
      this.update({ view: id });
      byId(`tab-${id}`).focus();
    };
    byId("tabs").onkeydown = event => handleKeys(event, { ArrowLeft: step(-1), ArrowRight: step(1) });
  }

  setUpKeys() {
    const search = byId("search");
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
    const { dataset } = document.documentElement;
    const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = isDark ? "light" : "dark";
    this.update({});
  }

  /** @param {number} event */
  weights(event) {
    const weights = this.weighed.get(event) ?? weigh(this.model, event, this.state);
    this.weighed.set(event, weights);
    return weights;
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
    this.go({ view, fn, query: this.found?.[fn] ? this.state.query : "" });
  }

  /** @param {number} fn */
  showFunction(fn) {
    if (this.isCode(fn) && !this.model.diff) this.goToFunction("functions", fn);
  }

  /** @param {number} fn */
  annotate(fn) {
    if (this.listingOf(fn)) this.goToFunction("annotation", fn);
  }

  /** @param {string} name */
  showInGraph(name) {
    this.go({ view: "flame", query: name, zoom: [] });
  }

  /**
   * Updates, and moves the focus into the view.
   * @param {Partial<State>} change
   */
  go(change) {
    this.update(change);
    this.tab().view.element.focus();
  }

  /** @param {Partial<State>} change */
  update(change) {
    Object.assign(this.state, change);
    if ("range" in change || "tid" in change) this.weighed.clear();
    if ("query" in change) this.found = findFunctions(this.model, this.state.query);
    keepingFocus(() => this.render());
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

  matchText() {
    const { found, model } = this;
    if (!found) return "";
    const weights = this.weights(this.state.event);
    const count = found.filter(Boolean).length;
    const [period] = sumOutermost(model, weights, path => found[model.paths.fn[path]] ? 0 : -1);
    return count ? `${count} found, in ${formatShare(shareOf(period, weights.all))} of the total` : "None found";
  }

  render() {
    const { model, state } = this;
    const hasEvents = model.events.length > 0;
    const isEmpty = !["facts", ...OWN_TIME_VIEWS].includes(state.view) &&
      !(hasEvents && this.weights(state.event).all);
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
      byId("matches").textContent = this.matchText();
    }
    byId("timeline").hidden = !this.timeline || OWN_TIME_VIEWS.includes(state.view);
    if (!byId("timeline").hidden) this.timeline?.render();
    if (!isEmpty) this.tab().view.render();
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
    app.update({});
    app.tab().view.element.focus();
    document.body.dataset.ready = "";
  } catch (error) {
    byId("app").hidden = true;
    byId("fallback").hidden = false;
    byId("fallback-reason").textContent = `This page is damaged, or the browser is too old for it: ${error}`;
    throw error;
  }
}

start();

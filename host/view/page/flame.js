// The flame graph, with its root at the top. In a comparison its colours are the changes.

const BOX_ROW = 22;
const LEAST_BOX_PIXELS = 2;
const LEAST_LABEL_PIXELS = 28;
const BOXES_MAX = 6000;
/** views.css knows the first. The keys zoom in on a match until it has the second. */
const MARK_PIXELS = 4, LEGIBLE_PIXELS = 90;
const MATCHES_MAX = 5000;
/** The change, in points or in per cent of the total time, that gets the full colour. */
const FULL_CHANGE = 10;
const CHANGE_LEGENDS = {
  time: [["--worse", "Takes longer"], ["--better", "Takes less"], ["--unknown", "Within noise"]],
  share: [["--worse", "Share grew"], ["--better", "Share shrank"]],
};

/**
 * `child` is the widest that is drawn.
 * @typedef {Placed & {child: ?Box, element: HTMLElement}} Box
 */

class FlameView {
  /** @param {App} app */
  constructor(app) {
    this.app = app;
    /** @type {Box[]} Row by row. */
    this.boxes = [];
    /** @type {Box[]} The matches that are too narrow to be among them. */
    this.marks = [];
    /** @type {Placed[]} The branches that are, under those that are drawn. */
    this.undrawn = [];
    /** @type {?Placed[]} All matches, once the keys have asked for one. */
    this.matches = null;
    /** What they depend on. */
    this.searched = "";
    /** The index of the box that is zoomed to. */
    this.zoomed = 0;
    /** @type {Weights[]} The first gives the widths. */
    this.series = [];
    this.current = 0;
    this.element = byId("flame");
    this.element.onclick = event => {
      const box = this.boxAt(event);
      if (box && this.marks.includes(box)) this.reveal(box);
      else this.zoomTo(box);
    };
    this.element.onpointermove = event => this.showTooltip(this.boxAt(event), event.clientX);
    this.element.onpointerleave = this.element.onblur = () => this.showTooltip();
    this.element.onkeydown = event => this.handleKey(event);
    byId("invert").onclick = () => this.invert();
    byId("by-before").onclick = () => app.update({ byBefore: !app.state.byBefore });
    byId("next-match").onclick = () => {
      this.stepMatch(1);
      this.element.focus();
    };
    byId("unzoom").onclick = () => {
      app.update({ zoom: [] });
      this.element.focus();
    };
    byId("flame-function").onclick = () => app.showFunction(this.currentFunction());
    byId("flame-annotate").onclick = () => app.annotate(this.currentFunction());
  }

  /** The keys that work wherever the focus is. */
  keys() {
    return {
      i: () => this.invert(),
      n: () => this.stepMatch(1),
      p: () => this.stepMatch(-1),
      f: () => this.app.showFunction(this.currentFunction()),
      a: () => this.app.annotate(this.currentFunction()),
      Escape: () => this.app.state.zoom.length > 0 && this.app.update({ zoom: [] }),
    };
  }

  invert() {
    this.app.update({ inverted: !this.app.state.inverted, zoom: [], cursor: [] });
  }

  currentFunction() {
    return this.boxes[this.current]?.branch.fn ?? -1;
  }

  /** @param {Event} event */
  boxAt({ target }) {
    return [...this.boxes, ...this.marks].find(box => box.element === target);
  }

  /**
   * A box of code also becomes the choice of the other views.
   * @param {Placed} placed
   */
  cursorAt(placed) {
    const { fn } = placed.branch;
    return { cursor: pathTo(placed), ...this.app.isCode(fn) ? { fn } : {} };
  }

  /** @param {Box} [box] */
  zoomTo(box) {
    if (box) this.app.update({ zoom: pathTo(box), ...this.cursorAt(box) });
  }

  /**
   * Puts the cursor there, and zooms no further than its name needs.
   * @param {Placed} match
   */
  reveal(match) {
    const { app } = this;
    const path = pathTo(match), pixels = this.element.clientWidth;
    const fits = (/** @type {Placed} */ top) =>
      match.branch.values[0] / top.branch.values[0] * pixels >= LEGIBLE_PIXELS;
    const zoomed = this.boxes[this.zoomed];
    let top = match;
    while (top.parent && fits(top.parent)) top = top.parent;
    const stays = isAt(zoomed, path.slice(0, zoomed.depth)) && fits(zoomed);
    app.update({ zoom: pathTo(stays ? zoomed : top), ...this.cursorAt(match) }, "matches");
    // A graph with too many boxes lacks its lowest rows.
    if (!isAt(this.boxes[this.current], path)) app.update({ zoom: path }, "matches");
    this.showCursor();
  }

  /**
   * Goes through the matches of the whole graph, whatever the zoom.
   * @param {number} by
   */
  stepMatch(by) {
    const { search } = this.app;
    if (!search) return;
    if (!this.matches) {
      this.matches = [];
      for (const match of matchesUnder(this.boxes[0], search))
        if (this.matches.push(match) === MATCHES_MAX) break;
    }
    const { length } = this.matches;
    if (!length) return;
    const box = this.boxes[this.current];
    const before = this.matches.filter(({ start, depth }) =>
      start < box.start || (start === box.start && depth < box.depth)).length;
    const next = (by > 0 && !search.found[box.branch.fn] ? before : before + by + length) % length;
    this.reveal(this.matches[next]);
    byId("match-place").textContent =
      `${formatCount(next + 1)} of ${formatCount(length)}${length === MATCHES_MAX ? " or more" : ""}`;
  }

  /**
   * @param {Search} search
   * @param {Matches} matches
   */
  describeHidden(search, matches) {
    const { branch } = this.boxes[this.zoomed];
    return this.zoomed ? matchesOutside(matches, search.among(this.series[0], branch.leaves()), "zoom") : "";
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    const box = this.boxes[this.current];
    const inRow = (/** @type {number} */ step) => {
      const other = this.boxes[this.current + step];
      return other?.depth === box.depth ? other : null;
    };
    handleKeys(event, {
      ArrowUp: () => this.moveTo(this.boxes.find(other => other === box.parent)),
      ArrowDown: () => this.moveTo(box.child),
      ArrowLeft: () => this.moveTo(inRow(-1)),
      ArrowRight: () => this.moveTo(inRow(1)),
      Home: () => this.moveTo(this.boxes[0]),
      Enter: () => this.zoomTo(box),
      Backspace: () => this.app.update({ zoom: this.app.state.zoom.slice(0, -1) }),
    });
  }

  /** @param {?Box} [box] */
  moveTo(box) {
    if (!box) return;
    this.setCurrent(this.boxes.indexOf(box));
    this.app.note(this.cursorAt(box));
    this.showCursor();
  }

  showCursor() {
    const box = this.boxes[this.current];
    box.element.scrollIntoView({ block: "nearest" });
    this.showTooltip(box, box.element.getBoundingClientRect().left);
  }

  /** @param {number} index */
  setCurrent(index) {
    const { app } = this;
    this.boxes[this.current]?.element.classList.remove("current");
    this.boxes[this.current]?.element.removeAttribute("id");
    this.current = index;
    const { element, branch } = this.boxes[index];
    element.classList.add("current");
    element.id = "current-box";
    element.ariaLabel = `${this.nameOf(branch)}, ${formatShare(this.sharesOf(branch)[0])}`;
    this.element.setAttribute("aria-activedescendant", element.id);
    byId("flame-function").disabled = byId("flame-annotate").disabled = !app.isCode(branch.fn);
  }

  /** @param {Branch} branch */
  nameOf(branch) {
    return this.app.model.functions[branch.fn]?.name ?? "All";
  }

  /** @param {Branch} branch */
  sharesOf(branch) {
    return branch.values.map((value, i) => shareOf(value, this.series[i].all));
  }

  /**
   * In a comparison, what a branch gained: as a text, and as the points that choose its colour. A
   * change in time that noise explains gets none.
   * @param {Branch} branch
   */
  changeOf(branch) {
    const { model, state } = this.app;
    const byTime = model.diff?.compared_by === "time";
    const [shown, other] = byTime ? branch.values : this.sharesOf(branch);
    const change = state.byBefore ? other - shown : shown - other;
    if (!byTime) return { points: change, text: `${formatSigned(change)} points` };
    const compared = /** @type {ComparedEvent} */ (this.app.comparedEvent());
    const isNoise = Math.abs(change) <= noiseOf(compared, shown + other);
    return {
      points: isNoise ? 0 : shareOf(change, compared.before.period),
      text: formatSignedAmount(change, this.series[0].event) + (isNoise ? ", within noise" : ""),
    };
  }

  /**
   * @param {Box} [box]
   * @param {number} [x]
   */
  showTooltip(box, x = 0) {
    const tooltip = byId("tooltip");
    tooltip.hidden = !box;
    if (!box) return;
    const { model, state } = this.app;
    const { branch } = box;
    const sides = state.byBefore ? ["Before", "After"] : ["After", "Before"];
    const rows = this.sharesOf(branch).map((share, i) => el("tr", {},
      el("td", { class: "hint" }, model.diff ? sides[i] : this.series[i].event.name),
      el("td", { class: "number" }, formatShare(share)),
      el("td", { class: "number" }, formatAmount(branch.values[i], this.series[i].event))));
    const notes = [
      model.functions[branch.fn]?.object,
      model.diff ? this.changeOf(branch).text : `${formatCount(branch.samples)} samples`,
    ];
    fill(tooltip, [el("strong", {}, this.nameOf(branch)),
                   el("p", { class: "hint" }, notes.filter(Boolean).join(" · ")), el("table", {}, ...rows)]);
    const { top, bottom } = box.element.getBoundingClientRect();
    const below = bottom + tooltip.offsetHeight + 12 < innerHeight;
    tooltip.style.left = "0";
    tooltip.style.left = `${clamp(x + 10, 0, innerWidth - tooltip.offsetWidth - 10)}px`;
    tooltip.style.top = `${below ? bottom + 6 : top - tooltip.offsetHeight - 6}px`;
  }

  /** @param {Branch} branch */
  colourOf(branch) {
    const { model } = this.app;
    if (model.diff) {
      const change = this.changeOf(branch).points;
      if (!change) return "var(--unknown)";
      const strength = 100 * Math.min(1, Math.abs(change) / FULL_CHANGE) ** 0.7;
      return `color-mix(in srgb, var(${change > 0 ? "--worse" : "--better"}) ${strength.toFixed(1)}%, var(--unknown))`;
    }
    const fn = model.functions[branch.fn];
    if (!fn || fn.naming === Naming.NO_CODE) return "var(--no-code)";
    if (fn.naming === Naming.NO_SYMBOL) return "var(--unknown)";
    let colour = fn.kind === Kind.KERNEL ? "--kernel" : "--user";
    let most = 0;
    for (const part of this.app.parts()) {
      const value = branch.values[this.series.findIndex(each => each.event === model.events[part.event])];
      if (value > most) [most, colour] = [value, part.colour];
    }
    // A function has one tint wherever it stands, and its neighbours mostly have others.
    const tint = [...fn.name.slice(-12)].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 997, 0);
    return `color-mix(in srgb, var(${colour}) ${62 + tint % 39}%, var(--card))`;
  }

  /**
   * @param {Placed} placed
   * @param {?Box} parent
   */
  addBox(placed, parent) {
    /** @type {Box} */
    const box = { ...placed, child: null, element: el("div") };
    if (parent) parent.child ??= box;
    this.boxes.push(box);
    return box;
  }

  /**
   * In per cent of the graph's width.
   * @param {Placed} placed
   */
  extentOf({ branch, start, depth }) {
    const top = this.boxes[this.zoomed], all = top.branch.values[0];
    if (depth <= top.depth) return { left: 0, width: 100 };
    return { left: shareOf(start - top.start, all), width: shareOf(branch.values[0], all) };
  }

  /**
   * The zoom's path at full width, as far as the filters leave it, and then all that is wide enough.
   * @param {number} pixels
   */
  layOut(pixels) {
    const { model, state } = this.app;
    const root = (state.inverted ? callerTree : calleeTree)(model, this.series);
    this.boxes = [];
    this.undrawn = [];
    let top = this.addBox({ branch: root, parent: null, depth: 0, start: 0 }, null);
    for (const id of state.zoom) {
      const placed = placeBranches(top).find(({ branch }) => branch.fn === id);
      if (!placed) break;
      top = this.addBox(placed, top);
    }
    this.zoomed = top.depth;
    const least = top.branch.values[0] * LEAST_BOX_PIXELS / pixels;
    for (let i = top.depth; i < this.boxes.length; i++) {
      for (const placed of placeBranches(this.boxes[i])) {
        if (placed.branch.values[0] >= least && this.boxes.length < BOXES_MAX) this.addBox(placed, this.boxes[i]);
        else this.undrawn.push(placed);
      }
    }
  }

  /**
   * Each mark hangs by a thread from the last box that is drawn above it.
   * @param {number} pixels
   */
  drawMarks(pixels) {
    const { search } = this.app;
    const columnOf = (/** @type {Placed} */ placed) =>
      Math.floor(this.extentOf(placed).left * pixels / 100 / MARK_PIXELS);
    this.marks = (search ? narrowMatches(this.undrawn, search, columnOf) : []).map(({ match, top }) => ({
      ...match, child: null,
      element: el("div", {
        class: "box match mark", role: "treeitem", "aria-level": match.depth + 1,
        "aria-label": this.nameOf(match.branch),
        style: `top:${match.depth * BOX_ROW}px;--thread:${(match.depth - top.depth) * BOX_ROW}px;` +
          `left:min(${this.extentOf(match).left}%, 100% - ${MARK_PIXELS}px)`,
      }),
    }));
  }

  /**
   * Fading the colour, and not the box, keeps its label legible.
   * @param {Box} box
   * @param {number} pixels
   */
  drawBox(box, pixels) {
    const { search } = this.app;
    const { branch, element, depth } = box;
    const { left, width } = this.extentOf(box);
    const strength = search ? 30 : depth < this.zoomed ? 55 : 100;
    const colour = strength < 100 ? `color-mix(in srgb, ${this.colourOf(branch)} ${strength}%, var(--card))`
      : this.colourOf(branch);
    element.className = search?.found[branch.fn] ? "box match" : "box";
    element.role = "treeitem";
    element.ariaLevel = String(depth + 1);
    if (width * pixels / 100 >= LEAST_LABEL_PIXELS) element.textContent = this.nameOf(branch);
    element.style.cssText = `top:${depth * BOX_ROW}px;left:${left}%;width:${width}%;background:${colour}`;
  }

  /** The box at the cursor, or the last one on the way to it within the zoom. */
  findCursor() {
    const { cursor } = this.app.state;
    let index = 0;
    this.boxes.forEach(({ parent, depth, branch }, i) => {
      if (parent === this.boxes[index] && branch.fn === cursor[depth - 1]) index = i;
    });
    return this.boxes[index].depth === cursor.length ? index : Math.max(index, this.zoomed);
  }

  /** @returns {string[][]} */
  legend() {
    const { diff } = this.app.model;
    if (diff) return CHANGE_LEGENDS[diff.compared_by];
    const parts = this.app.parts().map(({ colour, name }) => [colour, `Mostly ${name}`]);
    return [...parts.length ? parts : [["--user", "User"], ["--kernel", "Kernel"]], ["--unknown", "No symbol"]];
  }

  showControls() {
    const { model, state, search } = this.app;
    byId("invert").ariaPressed = String(state.inverted);
    byId("by-before").ariaPressed = String(state.byBefore);
    byId("by-before").hidden = !model.diff;
    byId("flame-annotate").hidden = byId("flame-function").hidden = Boolean(model.diff);
    byId("unzoom").disabled = !state.zoom.length;
    byId("next-match").hidden = !search;
    byId("match-place").textContent = "";
    showLegend("flame-legend", [...this.legend(), ...search ? [["--match", "Match"]] : []]);
  }

  render() {
    const { state, search } = this.app;
    const pixels = this.element.clientWidth;
    const searched = JSON.stringify([state.query, state.event, state.range, state.tid, state.inverted, state.byBefore]);
    const isNewSearch = searched !== this.searched;
    if (isNewSearch) this.matches = null;
    this.searched = searched;
    this.series = this.app.series();
    this.layOut(pixels);
    for (const box of this.boxes) this.drawBox(box, pixels);
    this.drawMarks(pixels);
    const drawn = [...this.boxes, ...this.marks];
    const height = (drawn.reduce((most, { depth }) => Math.max(most, depth), 0) + 1) * BOX_ROW;
    const graph = el("div", { class: "boxes", style: `height: ${height}px` });
    this.showControls();
    fill(this.element, [fill(graph, drawn.map(box => box.element))]);
    this.setCurrent(this.findCursor());
    const firstMatch = isNewSearch ? drawn.find(({ branch }) => search?.found[branch.fn]) : null;
    const isOnMatch = search?.found[this.currentFunction()];
    (firstMatch && !isOnMatch ? firstMatch : this.boxes[this.current]).element.scrollIntoView({ block: "nearest" });
  }
}

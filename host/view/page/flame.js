// The flame graph, with its root at the top. In a comparison its colours are the changes.

const BOX_ROW = 22;
const LEAST_BOX_PIXELS = 2;
const LEAST_LABEL_PIXELS = 28;
const BOXES_MAX = 6000;
/** The change, in points or in per cent of the total time, that gets the full colour. */
const FULL_CHANGE = 10;
const CHANGE_LEGENDS = {
  time: [["--worse", "Takes longer"], ["--better", "Takes less"], ["--unknown", "Within noise"]],
  share: [["--worse", "Share grew"], ["--better", "Share shrank"]],
};

/**
 * @typedef {object} Box
 * @property {Branch} branch
 * @property {?Box} parent
 * @property {?Box} child The widest.
 * @property {number} depth
 * @property {number} left As a share of the graph's width.
 * @property {number} width
 * @property {HTMLElement} element
 */

class FlameView {
  /** @param {App} app */
  constructor(app) {
    this.app = app;
    /** @type {Box[]} Row by row. */
    this.boxes = [];
    /** @type {Weights[]} The first gives the widths. */
    this.series = [];
    this.current = 0;
    this.element = byId("flame");
    this.element.onclick = event => this.zoomTo(this.boxAt(event));
    this.element.onpointermove = event => this.showTooltip(this.boxAt(event), event.clientX);
    this.element.onpointerleave = this.element.onblur = () => this.showTooltip();
    this.element.onkeydown = event => this.handleKey(event);
    byId("invert").onclick = () => this.invert();
    byId("by-before").onclick = () => app.update({ byBefore: !app.state.byBefore });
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
      f: () => this.app.showFunction(this.currentFunction()),
      a: () => this.app.annotate(this.currentFunction()),
      Escape: () => this.app.state.zoom.length > 0 && this.app.update({ zoom: [] }),
    };
  }

  invert() {
    this.app.update({ inverted: !this.app.state.inverted, zoom: [] });
  }

  currentFunction() {
    return this.boxes[this.current]?.branch.fn ?? -1;
  }

  /** @param {Event} event */
  boxAt({ target }) {
    return this.boxes.find(box => box.element === target);
  }

  /** @param {?Box} [box] */
  zoomTo(box) {
    if (!box) return;
    const zoom = [];
    for (let at = box; at.parent; at = at.parent) zoom.unshift(at.branch.fn);
    this.app.update({ zoom });
  }

  /** @param {KeyboardEvent} event */
  handleKey(event) {
    const box = this.boxes[this.current];
    const inRow = (/** @type {number} */ step) => {
      const other = this.boxes[this.current + step];
      return other?.depth === box.depth ? other : null;
    };
    handleKeys(event, {
      ArrowUp: () => this.moveTo(box.parent),
      ArrowDown: () => this.moveTo(box.child),
      ArrowLeft: () => this.moveTo(inRow(-1)),
      ArrowRight: () => this.moveTo(inRow(1)),
      Home: () => this.moveTo(this.boxes[0]),
      Enter: () => this.zoomTo(box),
      Backspace: () => this.app.update({ zoom: this.app.state.zoom.slice(0, -1) }),
    });
  }

  /** @param {?Box} box */
  moveTo(box) {
    if (!box) return;
    this.setCurrent(this.boxes.indexOf(box));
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
    byId("flame-function").disabled = !app.isCode(branch.fn);
    byId("flame-annotate").disabled = !app.listingOf(branch.fn);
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
    if (!fn || fn.kind > Kind.KERNEL) return "var(--unknown)";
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
   * @param {Branch} branch
   * @param {?Box} parent
   * @param {number} left
   * @param {number} width
   */
  addBox(branch, parent, left, width) {
    const depth = parent ? parent.depth + 1 : 0;
    const box = { branch, parent, child: null, depth, left, width, element: el("div") };
    if (parent) parent.child ??= box;
    this.boxes.push(box);
    return box;
  }

  /**
   * The zoom's path at full width, as far as the filters leave it, and then all that is wide enough.
   * @param {number} pixels
   * @returns {number} The index of the box that is zoomed to.
   */
  layOut(pixels) {
    const { model, state } = this.app;
    this.boxes = [];
    /** @type {Box} */
    let top = this.addBox((state.inverted ? callerTree : calleeTree)(model, this.series), null, 0, 100);
    for (const id of state.zoom) {
      const branch = top.branch.branches().find(each => each.fn === id && each.values[0]);
      if (!branch) break;
      top = this.addBox(branch, top, 0, 100);
    }
    for (let i = top.depth; i < this.boxes.length && this.boxes.length < BOXES_MAX; i++) {
      const box = this.boxes[i];
      let { left } = box;
      for (const branch of box.branch.branches().sort((a, b) => b.values[0] - a.values[0])) {
        const width = shareOf(branch.values[0], top.branch.values[0]);
        if (width * pixels / 100 < LEAST_BOX_PIXELS) break;
        this.addBox(branch, box, left, width);
        left += width;
      }
    }
    return top.depth;
  }

  showControls() {
    const { model, state } = this.app;
    const parts = this.app.parts().map(part => [part.colour, part.name]);
    byId("invert").ariaPressed = String(state.inverted);
    byId("by-before").ariaPressed = String(state.byBefore);
    byId("by-before").hidden = !model.diff;
    byId("flame-annotate").hidden = byId("flame-function").hidden = Boolean(model.diff);
    byId("unzoom").disabled = !state.zoom.length;
    if (model.diff) showLegend("flame-legend", CHANGE_LEGENDS[model.diff.compared_by]);
    else if (parts.length) showLegend("flame-legend", parts.map(([colour, name]) => [colour, `Mostly ${name}`]));
    else showLegend("flame-legend", [["--user", "User"], ["--kernel", "Kernel"], ["--unknown", "No symbol"]]);
  }

  render() {
    const { found } = this.app;
    const pixels = this.element.clientWidth;
    this.series = this.app.series();
    const zoomed = this.layOut(pixels);
    for (const { branch, element, depth, left, width } of this.boxes) {
      element.className = "box";
      element.role = "treeitem";
      element.ariaLevel = String(depth + 1);
      if (depth < zoomed) element.classList.add("outer");
      if (found) element.classList.add(found[branch.fn] ? "match" : "unmatched");
      if (width * pixels / 100 >= LEAST_LABEL_PIXELS) element.textContent = this.nameOf(branch);
      element.style.cssText =
        `top:${depth * BOX_ROW}px;left:${left}%;width:${width}%;background:${this.colourOf(branch)}`;
    }
    const height = (this.boxes[this.boxes.length - 1].depth + 1) * BOX_ROW;
    const graph = el("div", { class: "boxes", style: `height: ${height}px` });
    fill(this.element, [fill(graph, this.boxes.map(box => box.element))]);
    this.setCurrent(zoomed);
    this.boxes[zoomed].element.scrollIntoView({ block: "nearest" });
    this.showControls();
  }
}

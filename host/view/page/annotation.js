// The hot functions' source and disassembly, in heat colours and with their jumps drawn.

const LINE_HEIGHT = 20;
/** The browser lays out only the chunks in sight. */
const CHUNK_LINES = 100;
const JUMP_LANES = 8;
const DRAWN_JUMP_ROWS_MAX = 80;
const LANE_WIDTH = 7;
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

/** @typedef {{line: Line, index: number, shares: number[], element: HTMLElement}} ShownLine */

class AnnotationView {
  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.element = byId("listing");
    /** @type {ShownLine[]} */
    this.lines = [];
    /** @type {number[]} Rows, hottest first. */
    this.hottest = [];
    /** @type {Map<number, number>} From the row of a jump to that of its target. */
    this.jumps = new Map();
    this.current = 0;
    this.currentJump = document.createElementNS(SVG_NAMESPACE, "path");
    this.currentJump.classList.add("current");
    this.element.onkeydown = event => handleKeys(event, {
      ...listKeys(this.current, this.lines.length, row => this.moveTo(row, "nearest")),
      Enter: () => this.follow(this.current),
    });
    this.element.onclick = ({ target }) => {
      const row = this.lines.findIndex(line => line.element.contains(/** @type {Node} */ (target)));
      if (row < 0) return;
      this.moveTo(row, "nearest");
      if (/** @type {Element} */ (target).matches(".jump .code")) this.follow(row);
    };
    byId("next-hot").onclick = () => this.stepHot(1);
    byId("show-source").onclick = () => this.toggleSource();
  }

  keys() {
    return {
      n: () => this.stepHot(1),
      p: () => this.stepHot(-1),
      s: () => this.toggleSource(),
      f: () => this.app.showFunction(this.app.state.fn),
    };
  }

  toggleSource() {
    this.app.update({ showsSource: !this.app.state.showsSource });
  }

  /** @param {number} step */
  stepHot(step) {
    const { hottest } = this;
    const rank = hottest.indexOf(this.current);
    if (hottest.length) this.moveTo(hottest[rank < 0 ? 0 : (rank + step + hottest.length) % hottest.length], "center");
  }

  /** @param {number} row */
  follow(row) {
    const target = this.jumps.get(row);
    if (target !== undefined) this.moveTo(target, "nearest");
  }

  /**
   * @param {number} row
   * @param {ScrollLogicalPosition} block
   */
  moveTo(row, block) {
    const target = this.jumps.get(row);
    const { element } = this.lines[row];
    this.lines[this.current]?.element.removeAttribute("aria-selected");
    this.lines[this.current]?.element.removeAttribute("id");
    this.current = row;
    element.ariaSelected = "true";
    element.id = "current-line";
    element.scrollIntoView({ block });
    this.element.setAttribute("aria-activedescendant", element.id);
    this.currentJump.setAttribute("d", target === undefined ? "" : jumpShape(row, target, JUMP_LANES));
  }

  /** Short jumps get the inner lanes. A long one, or one that finds no lane, shows only when it is chosen. */
  drawJumps() {
    const picture = document.createElementNS(SVG_NAMESPACE, "svg");
    const lanes = Array.from({ length: JUMP_LANES }, () => new Uint8Array(this.lines.length));
    const jumps = [...this.jumps].sort((a, b) => Math.abs(a[0] - a[1]) - Math.abs(b[0] - b[1]));
    let shape = "";
    for (const [from, to] of jumps) {
      const first = Math.min(from, to), end = Math.max(from, to) + 1;
      if (end - first > DRAWN_JUMP_ROWS_MAX) break;
      const lane = lanes.findIndex(taken => !taken.subarray(first, end).includes(1));
      if (lane < 0) continue;
      lanes[lane].fill(1, first, end);
      shape += jumpShape(from, to, lane);
    }
    picture.appendChild(document.createElementNS(SVG_NAMESPACE, "path")).setAttribute("d", shape);
    picture.append(this.currentJump);
    picture.setAttribute("class", "jumps");
    picture.setAttribute("width", String((JUMP_LANES + 2) * LANE_WIDTH));
    picture.setAttribute("height", String(this.lines.length * LINE_HEIGHT));
    return picture;
  }

  /**
   * Shares are of the function's own period, as in `phost annotate`.
   * @param {Listing} listing
   * @param {Weights[]} series
   */
  chooseLines({ lines, firstLine }, series) {
    const periods = series.map(weights => weights.lines.subarray(firstLine, firstLine + lines.length));
    const totals = periods.map(column => column.reduce((a, b) => a + b, 0));
    this.lines = lines.map((line, index) => ({
      line, index, shares: periods.map((column, i) => shareOf(column[index], totals[i])), element: el("div"),
    })).filter(({ line }) => line.address || this.app.state.showsSource);
    const rowOf = new Map(this.lines.map(({ index }, row) => [index, row]));
    this.jumps = new Map();
    this.lines.forEach(({ line }, row) => {
      const target = rowOf.get(line.jump ?? -1);
      if (target !== undefined) this.jumps.set(row, target);
    });
    this.hottest = [...this.lines.keys()].filter(row => this.lines[row].shares[0])
      .sort((a, b) => this.lines[b].shares[0] - this.lines[a].shares[0]);
  }

  /** @param {Listing} listing */
  showListing(listing) {
    const series = this.app.series();
    this.chooseLines(listing, series);
    const peaks = series.map((_, i) => this.lines.reduce((peak, line) => Math.max(peak, line.shares[i]), 0));
    const chunks = [];
    for (let first = 0; first < this.lines.length; first += CHUNK_LINES) {
      const lines = this.lines.slice(first, first + CHUNK_LINES);
      chunks.push(el("div", { class: "chunk", style: `height: ${lines.length * LINE_HEIGHT}px` },
                     ...lines.map(line => drawLine(line, peaks))));
    }
    this.element.style.setProperty("--columns", String(series.length));
    this.element.style.setProperty("--digits", String(this.lines.at(-1)?.line.address?.length ?? 8));
    fill(this.element, [...chunks, this.drawJumps()]);
    fill(byId("listing-head"), listing.lines.length
      ? series.map(({ event }) => el("span", { class: "heat", title: event.name }, event.name)) : []);
    if (this.lines.length) this.moveTo(this.hottest[0] ?? 0, "center");
  }

  render() {
    const { app } = this;
    const { model, state, found } = app;
    const weights = app.weights(state.event);
    const { self } = sumFunctions(model, weights);
    const periodOf = (/** @type {Listing} */ { fn, firstLine, lines }) => lines.length
      ? weights.lines.subarray(firstLine, firstLine + lines.length).reduce((a, b) => a + b) : self[fn];
    const listings = model.listings.filter(({ fn }) => !found || found[fn])
      .map(listing => ({ ...listing, period: periodOf(listing) })).sort((a, b) => b.period - a.period);
    const listing = listings.find(({ fn }) => fn === state.fn) ?? listings[0] ?? {
      fn: -1, firstLine: 0, lines: [],
      problem: found ? "No annotated function matches." : "No hot function has a symbol: see Board and trust.",
    };
    state.fn = listing.fn;
    fill(byId("hot-functions"), listings.map(({ fn, period }) => button(
      `hot-${fn}`, () => app.update({ fn }), { class: "entry", "aria-pressed": fn === listing.fn },
      ...entryParts(model.functions[fn].name, formatShare(shareOf(period, weights.all))))));
    byId("listing-name").textContent = model.functions[listing.fn]?.name ?? "";
    byId("listing-problem").textContent = listing.problem;
    byId("show-source").ariaPressed = String(state.showsSource);
    this.showListing(listing);
    byId("next-hot").disabled = !this.hottest.length;
  }
}

/**
 * @param {ShownLine} shown
 * @param {number[]} peaks Each column's largest share.
 */
function drawLine({ line, shares, element }, peaks) {
  const heat = (/** @type {number} */ i) => `--heat: ${shares[i] ? (10 + 80 * shares[i] / peaks[i]).toFixed(0) : 0}%`;
  const isSource = !line.address;
  element.className = "line";
  element.role = "option";
  element.classList.toggle("source", isSource);
  element.classList.toggle("hot", shares[0] > 0);
  element.classList.toggle("jump", line.jump !== undefined);
  element.style.cssText = heat(0);
  element.append(
    ...shares.map((share, i) => el("span", { class: "heat", style: heat(i) }, share ? formatShare(share) : "")),
    el("span", { class: "address" }, line.address ?? String(line.line ?? "")),
    el("span", { class: "code" }, line.text));
  if (line.file && shares[0]) element.append(el("span", { class: "srcline" }, `${line.file}:${line.line}`));
  return element;
}

/**
 * An arrow from one row to another, through a lane of the margin.
 * @param {number} from
 * @param {number} to
 * @param {number} lane
 */
function jumpShape(from, to, lane) {
  const right = (JUMP_LANES + 1) * LANE_WIDTH + 4.5;
  const middle = (/** @type {number} */ row) => (row + 0.5) * LINE_HEIGHT + 0.5;
  return `M${right} ${middle(from)}H${right - 9 - lane * LANE_WIDTH}V${middle(to)}H${right}m-4 -3l4 3l-4 3`;
}

// The hot functions' source and disassembly, in heat colours and with their jumps drawn.

const LINE_HEIGHT = 20;
/** The browser lays out only the chunks in sight. */
const CHUNK_LINES = 100;
const JUMP_LANES = 8;
const DRAWN_JUMP_ROWS_MAX = 80;
const LANE_WIDTH = 7;
/** The least widths, in pixels, at which an instruction and its jumps fit beside the shares. */
const HEAT_WIDTH = 88, CODE_WIDTH = 480;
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
    /** @type {Listing} */
    this.listing = { fn: -1, firstLine: 0, lines: [], problem: "" };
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
      f: () => this.app.showFunction(this.listing.fn),
    };
  }

  /**
   * @param {Search} _
   * @param {Matches} matches
   */
  describeHidden(_, matches) {
    return matchesLeftOut(matches, id => this.app.listingOf(id), "not annotated");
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
    this.showCursor(row, block);
    this.app.note({ fn: this.listing.fn, line: this.listing.firstLine + this.lines[row].index });
  }

  /**
   * @param {number} row
   * @param {ScrollLogicalPosition} block
   */
  showCursor(row, block) {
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
    const pane = byId("listing-pane");
    this.listing = listing;
    pane.classList.toggle("stacked", pane.clientWidth < series.length * HEAT_WIDTH + CODE_WIDTH);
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
    const cursor = (this.app.state.line ?? -1) - listing.firstLine;
    const row = cursor < 0 ? -1 : this.lines.findIndex(({ index }) => index >= cursor);
    if (this.lines.length) this.showCursor(row < 0 ? this.hottest[0] ?? 0 : row, "center");
  }

  /**
   * The chosen function's, unless a search leaves that out. Where there is none, an empty one says why.
   * @param {Listing[]} listed
   * @returns {Listing}
   */
  chooseListing(listed) {
    const { app } = this;
    const { model, state, search } = app;
    const isChosen = app.isCode(state.fn) && (!search || search.found[state.fn]);
    const firstFound = search?.found.findIndex((isFound, id) => isFound && app.isCode(id));
    const fn = isChosen ? state.fn : listed[0]?.fn ?? firstFound ?? -1;
    const none = search ? "No function matches." : "No hot function has a symbol: see Board and trust.";
    return app.listingOf(fn) ?? { fn, firstLine: 0, lines: [], problem: fn < 0 ? none : whyNoListing(model, fn) };
  }

  render() {
    const { app } = this;
    const { model, state, search } = app;
    const weights = app.weights(state.event);
    const { self } = sumFunctions(model, weights);
    const periodOf = (/** @type {Listing} */ { fn, firstLine, lines }) => lines.length
      ? weights.lines.subarray(firstLine, firstLine + lines.length).reduce((a, b) => a + b) : self[fn];
    const listings = model.listings.filter(({ fn }) => !search || search.found[fn])
      .map(listing => ({ ...listing, period: periodOf(listing) })).sort((a, b) => b.period - a.period);
    const listing = this.chooseListing(listings);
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
 * @param {Model} model
 * @param {number} id
 */
function whyNoListing({ functions, cells, paths, hotLimits }, id) {
  const { name, kind, naming } = functions[id];
  const remedy = `For its listing, run phost annotate -s '${name.replaceAll("'", "'\\''")}'.`;
  if (naming === Naming.NO_CODE) return "Not annotated: it stands for time or events, and has no code.";
  if (kind === Kind.UNKNOWN) return "Not annotated: this code has no symbol. See Board and trust.";
  if (!cells.path.some(path => paths.fn[path] === id))
    return "Not annotated: it has no samples of its own, only in the functions that it calls.";
  if (!hotLimits) return `Not annotated: the page has only the functions that phost annotate chose. ${remedy}`;
  return `Not annotated: the page has only the ${hotLimits.count} hottest functions that have ` +
    `${hotLimits.percent}% or more of their own. ${remedy}`;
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

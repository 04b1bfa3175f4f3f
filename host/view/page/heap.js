// The heap over time by stack, beside the processes' RSS, and the leak suspects.

/**
 * @typedef {{symbol: string, dso: string, address: string, file?: string, line?: number}} HeapFrame
 * @typedef {{stack: HeapFrame[], incomplete: boolean}} HeapStack
 * @typedef {HeapStack & {comm: string, pid: number, live: number, bytes_an_hour: number,
 *                        least: number, most: number}} Trend
 *
 * @typedef {object} Heap As `phost report --json` has it, with the curves.
 * @property {number} live
 * @property {number} peak
 * @property {number} allocated
 * @property {number} brief
 * @property {{processes: number}} not_judged
 * @property {object[]} not_covered
 * @property {string} limits Those three, and what growth may be missed, in words, as lines.
 * @property {Trend[]} suspects
 * @property {Trend[]} levelled
 * @property {number} stepNs Between the points of a curve.
 * @property {(HeapStack & {bytes: number[]})[]} curves Of the stacks that held most.
 * @property {number[]} wholeCurve
 * @property {number[]} residentCurve
 *
 * @typedef {{name: string, title: string, colour: string, bytes: number[], frame?: HeapFrame}} Band
 */

const BAND_COLOURS = [
  "--user", "--kernel", "--third-part", "--second-part", "--match", "--worse", "--better", "--good",
];
const PLOT = { height: 230, left: 72, right: 12, top: 10, bottom: 22 };
const TRENDS_SHOWN = 50;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function svgElement(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {HeapStack} owner */
function stackLines({ stack, incomplete }) {
  const lines = stack.map(({ symbol, dso, address, file, line }) =>
    `${symbol}  ${file ? `${file}:${line}` : `${dso}+${address}`}`);
  return incomplete ? [...lines, "[incomplete]"] : lines;
}

class HeapView {
  /**
   * @param {App} app
   * @param {Heap} heap
   */
  constructor(app, heap) {
    this.app = app;
    this.heap = heap;
    this.element = byId("view-heap");
    /** @type {Band[]} Bottom first. */
    this.bands = heap.curves.map((curve, i) => ({
      name: curve.stack.slice(0, 2).map(frame => frame.symbol).join(" < "), title: stackLines(curve).join("\n"),
      colour: BAND_COLOURS[i], bytes: curve.bytes, frame: curve.stack[0],
    }));
    const others = heap.wholeCurve.map((all, point) =>
      heap.curves.reduce((rest, curve) => rest - curve.bytes[point], all));
    if (others.some(Boolean)) this.bands.push({ name: "Other stacks", title: "", colour: "--unknown", bytes: others });
    this.drawTrends();
  }

  keys() {
    return {};
  }

  /** @param {number} width */
  drawPlot(width) {
    const { wholeCurve, residentCurve, stepNs } = this.heap;
    const last = Math.max(1, wholeCurve.length - 1);
    const most = Math.max(1024, ...wholeCurve, ...residentCurve);
    const x = (/** @type {number} */ point) => PLOT.left + point / last * (width - PLOT.left - PLOT.right);
    const y = (/** @type {number} */ bytes) => PLOT.top + (1 - bytes / most) * (PLOT.height - PLOT.top - PLOT.bottom);
    const corners = (/** @type {number[]} */ curve) => curve.map((bytes, point) => `${x(point)},${y(bytes)}`);
    const plot = svgElement("svg", { width, height: PLOT.height, role: "img", "aria-label": "Heap and RSS over time" });
    for (let bytes = 0; bytes <= most; bytes += 2 ** Math.ceil(Math.log2(most / 6)))
      plot.append(svgElement("line", { x1: x(0), x2: x(last), y1: y(bytes), y2: y(bytes) }),
                  svgElement("text", { x: PLOT.left - 8, y: y(bytes) + 4, "text-anchor": "end" }, formatSize(bytes)));
    const step = roundStep(last * stepNs / Math.max(1, width / 110));
    for (let time = 0; time <= last * stepNs - step / 2; time += step)
      plot.append(svgElement("text", { x: x(time / stepNs), y: PLOT.height - 5 }, formatTime(time)));
    let below = wholeCurve.map(() => 0);
    for (const band of this.bands) {
      const above = below.map((bytes, point) => bytes + band.bytes[point]);
      const points = [...corners(above), ...corners(below).reverse()].join(" ");
      plot.append(svgElement("polygon", { points, style: `fill: var(${band.colour})` },
                             svgElement("title", {}, band.title || band.name)));
      below = above;
    }
    // A process has no RSS until the agent has first looked at it.
    const residentCorners = corners(residentCurve).filter((_, i) => residentCurve[i]);
    plot.append(svgElement("polyline", { points: residentCorners.join(" ") }));
    plot.onpointermove = event => this.showFigures(Math.round(clamp(
      (event.clientX - plot.getBoundingClientRect().left - x(0)) / (x(last) - x(0)), 0, 1) * (wholeCurve.length - 1)));
    plot.onpointerleave = () => this.showFigures(null);
    fill(byId("heap-plot"), [plot]);
  }

  /** @param {?number} point Where the pointer is, if it is over the plot. */
  showFigures(point) {
    const legend = byId("heap-legend");
    legend.children[0].textContent =
      point === null ? "The most in the plot" : `At ${formatTime(point * this.heap.stepNs)}`;
    legend.querySelectorAll(".number").forEach((figure, i) => {
      const curve = i ? this.bands[i - 1].bytes : this.heap.residentCurve;
      figure.textContent = formatSize(point === null ? Math.max(...curve) : curve[point]);
    });
  }

  drawLegend() {
    const row = (/** @type {Omit<Band, "bytes">} */ { name, title, colour, frame }) => button(
      `band-${title || name}`, () => frame && this.app.showInGraph({ name: frame.symbol, object: frame.dso }),
      { class: "entry", title },
      el("i", { style: `background: var(${colour})` }), ...entryParts(name, ""));
    fill(byId("heap-legend"),
         [el("p", { class: "hint" }), row({ name: "RSS", title: "", colour: "--text" }), ...this.bands.map(row)]);
    this.showFigures(null);
  }

  /**
   * @param {Trend} trend
   * @param {boolean} grows
   */
  trendSection(trend, grows) {
    const interval = `${formatSize(trend.least)} to ${formatSize(trend.most)}`;
    const rate = `${formatSize(trend.bytes_an_hour)} an hour (95%: ${interval}), `;
    const heading = `${grows ? rate : ""}${formatSize(trend.live)} live, in ${trend.comm} ${trend.pid}`;
    return el("details", grows ? { class: "suspect", open: "" } : { class: "levelled" },
              el("summary", {}, heading, grows ? "" : `: ${trend.stack[0].symbol}`),
              el("pre", {}, stackLines(trend).join("\n")));
  }

  /** Only once, so that what the reader has opened stays open. */
  drawTrends() {
    const { live, peak, allocated, brief, limits, suspects, levelled } = this.heap;
    const isCovered = !this.heap.not_covered.length;
    const none = isCovered && !this.heap.not_judged.processes
      ? "No leak suspects" : "No leak suspects in the part that was judged; the rest is unknown";
    byId("heap-totals").textContent =
      `${formatSize(live)} live, ${brief ? "at least " : ""}${formatSize(peak)} at the peak, ` +
      `${formatSize(allocated)} allocated${isCovered ? "" : ", in the part that is covered"}`;
    fill(byId("heap-trends"), [
      ...limits.split("\n").filter(Boolean).map(line => el("p", line[0] === " " ? { class: "hint" } : {}, line)),
      el("h2", {}, suspects.length ? "Leak suspects, whose live bytes keep growing" : none),
      ...suspects.slice(0, TRENDS_SHOWN).map(trend => this.trendSection(trend, true)),
      ...levelled.length ? [el("h2", {}, "Grew, but not steadily up to the end, as a cache does")] : [],
      ...levelled.slice(0, TRENDS_SHOWN).map(trend => this.trendSection(trend, false)),
    ]);
  }

  render() {
    this.drawLegend();
    this.drawPlot(byId("heap-plot").clientWidth);
  }
}

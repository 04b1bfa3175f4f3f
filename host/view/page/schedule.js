// The schedule's tab: the list of delays, the plot that they are found in, and what is chosen there.

const DELAYS_LISTED = 300, WAITS_LISTED = 20;
/** In microseconds. */
const NARROWEST_STRETCH = 20;

/** @typedef {{delay: Delay, what: string, row: ThreadRow | undefined, from: number, to: number}} ListedDelay */

class ScheduleView {
  /**
   * @param {App} app
   * @param {Schedule} schedule
   */
  constructor(app, schedule) {
    const { delays } = schedule;
    this.app = app;
    this.schedule = schedule;
    this.element = byId("schedule-rows");
    this.plot = new SchedulePlot(schedule, /** @type {HTMLCanvasElement} */ (this.element.querySelector("canvas")));
    const list = (/** @type {Delay[]} */ items, /** @type {string} */ what) =>
      items.map(delay => ({ delay, what, row: schedule.threadOf(delay), ...schedule.place(delay) }));
    const waits = delays.threads.flatMap(({ worst_delay: worst }) => worst ? [worst] : []).sort((a, b) => b.ns - a.ns);
    this.late = list(delays.late_cycles, "a late cycle");
    const longest = list(waits.slice(0, WAITS_LISTED), "a wait for a CPU");
    /** @type {ListedDelay[]} */
    this.listed = [...this.late.slice(0, DELAYS_LISTED), ...longest];
    /** All that can be chosen, by their numbers in the address. */
    this.delays = [...this.late, ...longest];
    /** @type {?ListedDelay} */
    this.chosenDelay = null;
    const rows = this.orderRows();
    /** @type {PlotScene} */
    this.scene = {
      rows, places: new Map(rows.map((row, i) => [row, i])), late: new Map(),
      from: schedule.first, to: schedule.last + 1, scroll: 0, chosen: null,
    };
    for (const each of this.late) {
      if (!this.scene.late.has(each.row)) this.scene.late.set(each.row, []);
      this.scene.late.get(each.row)?.push(each);
    }
    this.isDrawDue = false;
    this.setUp();
  }

  /** The CPUs, the threads that have a deadline, and then the busiest. */
  orderRows() {
    const { schedule } = this;
    const judged = new Set(schedule.delays.threads.filter(thread => thread.judged).map(({ tid }) => tid));
    const [running, ready] = schedule.sums;
    const busy = (/** @type {ThreadRow} */ { slices: { first, end } }) =>
      running[end] - running[first] + (ready[end] - ready[first]) / 1000;
    const threads = schedule.threads.filter(({ isShown, slices }) => isShown && slices.end > slices.first)
      .sort((a, b) => Number(judged.has(b.tid)) - Number(judged.has(a.tid)) || busy(b) - busy(a));
    return [...schedule.cpus.filter(cpu => cpu.isShown), ...threads];
  }

  setUp() {
    const { element, plot, schedule } = this;
    byId("schedule-verdict").textContent = schedule.delays.verdict;
    byId("schedule-verdict").className = schedule.delays.late ? "bad" : "";
    byId("schedule-spacer").style.height = `${LANES.axis + this.scene.rows.length * LANES.row}px`;
    byId("schedule-in").onclick = () => this.zoom(0.5);
    byId("schedule-out").onclick = () => this.zoom(2);
    byId("schedule-all").onclick = () => this.showAll();
    showLegend("schedule-legend", [["--third-part", "Running"], ["--user", "Ready"], ["--unknown", "Blocked"],
                                   ["--second-part", "Interrupts"], ["--worse", "Late"], ["--muted", "Gap"]]);
    fill(byId("schedule-details"), describeFindings(schedule.delays));
    element.onscroll = () => this.drawSoon();
    plot.canvas.onpointerdown = event => this.drag(event);
    plot.canvas.addEventListener("wheel", event => {
      if (!event.ctrlKey && !event.metaKey && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      event.preventDefault();
      if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(clamp(event.deltaY, -100, 100) / 200), event.offsetX);
      else this.pan(event.deltaX / plot.width);
    }, { passive: false });
  }

  /**
   * @param {number} from
   * @param {number} width
   * @param {string} [gesture] For the history.
   */
  show(from, width, gesture = "schedule") {
    const { first, last } = this.schedule;
    const fitted = Math.min(Math.max(width, NARROWEST_STRETCH), last + 1 - first);
    this.scene.from = clamp(from, first, last + 1 - fitted);
    this.scene.to = this.scene.from + fitted;
    const stretch = fitted < last + 1 - first ? { from: this.scene.from, to: this.scene.to } : null;
    this.app.note({ stretch }, gesture);
    this.drawSoon();
  }

  showAll() {
    this.show(0, Infinity, "");
  }

  /**
   * @param {number} factor
   * @param {number} [x] What stays in place. By default, the choice if it is in sight, or the middle.
   */
  zoom(factor, x) {
    const { from, to, chosen } = this.scene;
    const middle = chosen ? (chosen.from + chosen.to) / 2 : NaN;
    const anchor = x !== undefined ? this.plot.timeAt(x) : middle > from && middle < to ? middle : (from + to) / 2;
    const width = Math.max((to - from) * factor, NARROWEST_STRETCH);
    this.show(anchor - (anchor - from) * width / (to - from), width);
  }

  /** @param {number} fraction Of what is shown. */
  pan(fraction) {
    const { from, to } = this.scene;
    this.show(from + fraction * (to - from), to - from);
  }

  /** @param {PointerEvent} press */
  drag(press) {
    const { canvas, left, width } = this.plot;
    let lastX = press.clientX, hasMoved = false;
    if (press.button) return;
    canvas.setPointerCapture(press.pointerId);
    canvas.onpointermove = event => {
      hasMoved ||= Math.abs(event.clientX - press.clientX) > 3;
      if (!hasMoved) return;
      this.pan((lastX - event.clientX) / (width - left));
      lastX = event.clientX;
    };
    canvas.onpointerup = canvas.onpointercancel = event => {
      canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
      if (!hasMoved && event.type === "pointerup" && event.offsetX >= left) this.pick(event.offsetX, event.offsetY);
    };
  }

  /**
   * A late cycle is chosen first, and the slices within it by a second click.
   * @param {number} x
   * @param {number} y
   */
  pick(x, y) {
    const { schedule, plot } = this;
    const row = plot.rowAt(y), time = plot.timeAt(x), slack = plot.timeAt(x + LANES.leastMark) - time;
    const late = this.late.find(each => each.row === row && each.from - slack <= time && time <= each.to + slack);
    const gap = plot.gaps.find(({ from, to }) => from <= time && time <= to);
    const slice = row ? schedule.indexAfter(row.slices, time) : -1;
    if (late && late !== this.chosenDelay) {
      this.chooseDelay(late);
    } else if (gap) {
      this.choose({ row, ...gap }, [el("h2", {}, `A gap of ${formatTime((gap.to - gap.from) * 1000)}`),
                                    el("p", {}, "Records were lost or not sent. Nothing is known of this time.")]);
    } else if (row && slice < row.slices.end && schedule.start[slice] <= time) {
      this.choose({ row, from: schedule.start[slice], to: schedule.end[slice] }, describeSlice(schedule, row, slice));
    } else {
      this.chooseNothing();
    }
  }

  /**
   * @param {PlotScene["chosen"]} chosen
   * @param {Node[]} details
   */
  choose(chosen, details) {
    this.scene.chosen = chosen;
    if (!chosen) this.chosenDelay = null;
    fill(byId("schedule-details"), details).scrollTop = 0;
    for (const [i, entry] of byId("delay-list").querySelectorAll("button").entries())
      entry.ariaPressed = String(this.listed[i] === this.chosenDelay);
    this.drawSoon();
  }

  chooseNothing() {
    this.choose(null, describeFindings(this.schedule.delays));
    this.app.note({ delay: null });
  }

  /** @param {ListedDelay} listed */
  chooseDelay(listed) {
    const { row, from, to } = listed;
    const top = (row && this.scene.places.get(row) || 0) * LANES.row;
    this.chosenDelay = listed;
    this.choose(listed, describeDelay(listed.delay, listed.what));
    this.app.state.delay = this.delays.indexOf(listed);
    this.show(from - (to - from) / 2, 2 * (to - from), "");
    this.element.scrollTop = clamp(this.element.scrollTop, top + LANES.axis + LANES.row - this.plot.height, top);
    byId("delay-list").querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
  }

  /** @param {number} by */
  step(by) {
    const index = this.listed.findIndex(each => each === this.chosenDelay);
    if (this.listed.length) this.chooseDelay(this.listed[clamp(index + by, 0, this.listed.length - 1)]);
  }

  keys() {
    return {
      "+": () => this.zoom(0.5), "=": () => this.zoom(0.5), "-": () => this.zoom(2),
      ArrowLeft: () => this.pan(-0.2), ArrowRight: () => this.pan(0.2),
      n: () => this.step(1), p: () => this.step(-1),
      Escape: () => this.scene.chosen ? this.chooseNothing() : this.showAll(),
    };
  }

  drawSoon() {
    if (!this.isDrawDue) requestAnimationFrame(() => this.draw());
    this.isDrawDue = true;
  }

  draw() {
    const { scene } = this;
    this.isDrawDue = false;
    scene.scroll = this.element.scrollTop;
    this.plot.draw(scene);
    byId("schedule-stretch").textContent = `${formatTime((scene.to - scene.from) * 1000)} shown`;
  }

  /** Back, or an address that was typed, may have changed these. */
  followState() {
    const { stretch, delay } = this.app.state;
    const wanted = this.delays[delay ?? -1] ?? null;
    if (wanted && wanted !== this.chosenDelay) this.chooseDelay(wanted);
    else if (wanted !== this.chosenDelay) this.chooseNothing();
    if (stretch) this.show(stretch.from, stretch.to - stretch.from);
    else this.showAll();
  }

  render() {
    fill(byId("delay-list"), this.listed.flatMap((listed, i) => [
      ...listed.what !== this.listed[i - 1]?.what
        ? [el("h2", {}, listed === this.late[i] ? "Late cycles" : "Longest waits for a CPU")] : [],
      button(`delay-${i}`, () => this.chooseDelay(listed),
             { class: "entry", "aria-pressed": listed === this.chosenDelay },
             ...entryParts(`${listed.delay.comm} ${listed.delay.causes[0]?.text ?? ""}`, formatTime(listed.delay.ns))),
    ]));
    this.plot.fit(this.element.clientWidth, this.element.clientHeight);
    this.followState();
    this.draw();
  }
}

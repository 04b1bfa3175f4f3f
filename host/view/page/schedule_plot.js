// Draws the rows of the schedule that are in sight. The work depends on the plot's size, and not on
// the number of slices: where they are too many to tell apart, each pixel shows their shares.

/** In pixels. */
const LANES = { row: 22, axis: 20, inset: 3, labels: 190, leastMark: 3 };

/**
 * @typedef {object} PlotScene
 * @property {(CpuRow | ThreadRow)[]} rows
 * @property {Map<CpuRow | ThreadRow, number>} places Each row's index.
 * @property {Map<CpuRow | ThreadRow | undefined, {from: number, to: number}[]>} late
 * @property {number} from
 * @property {number} to
 * @property {number} scroll
 * @property {?{row: CpuRow | ThreadRow | undefined, from: number, to: number}} chosen
 */

class SchedulePlot {
  /**
   * @param {Schedule} schedule
   * @param {HTMLCanvasElement} canvas
   */
  constructor(schedule, canvas) {
    this.schedule = schedule;
    this.canvas = canvas;
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.gaps = schedule.delays.gaps.map(gap => schedule.place(gap));
    this.width = this.height = this.left = 0;
    /** @type {PlotScene} */
    this.scene = { rows: [], places: new Map(), late: new Map(), from: 0, to: 1, scroll: 0, chosen: null };
    /** @type {Record<string, string>} */
    this.colours = {};
  }

  /**
   * @param {number} width
   * @param {number} height
   */
  fit(width, height) {
    Object.assign(this, { width, height, left: Math.min(LANES.labels, Math.round(0.42 * width)) });
    this.canvas.width = Math.round(width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
    this.context.scale(devicePixelRatio, devicePixelRatio);
    for (const name of ["card", "line", "text", "muted", "focus", "third-part", "user", "unknown", "second-part",
                        "worse"]) {
      this.canvas.style.color = `var(--${name})`;
      this.colours[name] = getComputedStyle(this.canvas).color;
    }
  }

  /** @param {number} time */
  xOf(time) {
    const { from, to } = this.scene;
    return this.left + clamp((time - from) / (to - from), -0.01, 1.01) * (this.width - this.left);
  }

  /** @param {number} x */
  timeAt(x) {
    const { from, to } = this.scene;
    return from + (x - this.left) / (this.width - this.left) * (to - from);
  }

  /** @param {CpuRow | ThreadRow | undefined} row */
  yOf(row) {
    return LANES.axis + (row && this.scene.places.get(row) || 0) * LANES.row - this.scene.scroll;
  }

  /** @param {number} y */
  rowAt(y) {
    return y < LANES.axis ? undefined : this.scene.rows[Math.floor((y - LANES.axis + this.scene.scroll) / LANES.row)];
  }

  /**
   * @param {string} colour
   * @param {number[]} box Left, top, width and height.
   */
  fillBox(colour, [x, y, width, height]) {
    this.context.fillStyle = this.colours[colour];
    this.context.fillRect(x, y, width, height);
  }

  /**
   * @param {string} text
   * @param {number[]} box
   */
  write(text, [x, y, width, height], colour = "text") {
    const { context } = this;
    context.save();
    context.beginPath();
    context.rect(x, y, width, height);
    context.clip();
    context.fillStyle = this.colours[colour];
    context.fillText(text, x + 4, y + height / 2);
    context.restore();
  }

  /** @param {SliceRow} row */
  isDense(row) {
    const { schedule, scene } = this;
    return schedule.indexAfter(row, scene.to) - schedule.indexAfter(row, scene.from) > this.width;
  }

  /**
   * @param {SliceRow} row
   * @param {number[]} band Its top and its height.
   * @param {string[]} colours Of running, and perhaps of ready.
   */
  drawShares(row, [top, height], colours) {
    const { schedule } = this;
    const step = this.timeAt(1) - this.timeAt(0);
    const before = colours.map((_, kind) => schedule.timeUntil(row, kind, this.scene.from));
    for (let x = this.left; x < this.width; x++) {
      let bottom = top + height;
      colours.forEach((colour, kind) => {
        const until = schedule.timeUntil(row, kind, this.timeAt(x + 1));
        const part = until > before[kind] ? Math.max(1, (until - before[kind]) / step * height) : 0;
        before[kind] = until;
        bottom -= part;
        if (part) this.fillBox(colour, [x, Math.max(top, bottom), 1, part]);
      });
    }
  }

  /**
   * @param {SliceRow} row
   * @param {number[]} band
   * @param {string[]} colours
   * @param {(slice: number) => string} [labelOf]
   */
  drawSlices(row, [top, height], colours, labelOf) {
    const { schedule, scene } = this;
    if (this.isDense(row)) {
      this.drawShares(row, [top, height], colours);
      return;
    }
    for (const i of schedule.within(row, scene.from, scene.to)) {
      const x = this.xOf(schedule.start[i]), width = Math.max(0.6, this.xOf(schedule.end[i]) - x);
      const kind = schedule.kind[i];
      if (kind === Slice.BLOCKED) this.fillBox("unknown", [x, top + height / 2 - 2, width, 4]);
      if (!colours[kind]) continue;
      this.fillBox(colours[kind], [x, top, width > 4 ? width - 1 : width, height]);
      if (labelOf && width > 30) this.write(labelOf(i), [Math.max(x, this.left), top, width - 2, height]);
    }
  }

  /** @param {CpuRow | ThreadRow} row */
  drawRow(row) {
    const { schedule } = this;
    const top = this.yOf(row) + LANES.inset, height = LANES.row - 2 * LANES.inset;
    if ("interrupts" in row) {
      this.drawSlices(row.slices, [top, height], ["third-part"], i => schedule.threads[schedule.other[i]].label);
      this.drawSlices(row.interrupts, [top + height - 4, 5], ["second-part"]);
    } else {
      this.drawSlices(row.slices, [top, height], ["third-part", "user"]);
    }
    for (const { from, to } of this.scene.late.get(row) ?? []) {
      if (to < this.scene.from || from > this.scene.to) continue;
      const x = this.xOf(from), width = Math.max(LANES.leastMark, this.xOf(to) - x);
      this.fillBox("worse", [x, top - LANES.inset, width, width > 4 * LANES.leastMark ? LANES.inset : LANES.row]);
    }
  }

  /**
   * A line from the waker to each end of a wait, while they are few enough to follow.
   * @param {CpuRow | ThreadRow} row
   */
  drawWakeups(row) {
    const { schedule, scene, context } = this;
    const most = this.width / 10;
    if ("interrupts" in row ||
        schedule.indexAfter(row.slices, scene.to) - schedule.indexAfter(row.slices, scene.from) > most) return;
    context.strokeStyle = context.fillStyle = this.colours.text;
    for (const i of schedule.within(row.slices, scene.from, scene.to)) {
      if (schedule.kind[i] !== Slice.BLOCKED || !schedule.other[i]) continue;
      const waker = schedule.threads[schedule.other[i] - FIRST_WAKER];
      const x = this.xOf(schedule.end[i]), y = this.yOf(row) + LANES.row / 2;
      context.beginPath();
      context.moveTo(x, scene.places.has(waker) ? this.yOf(waker) + LANES.row / 2 : y - LANES.row / 2);
      context.lineTo(x, y);
      context.stroke();
      context.fillRect(x - 2, y - 2, 4, 4);
    }
  }

  drawGaps() {
    const { scene, context } = this;
    let drawnUntil = 0;
    for (const { from, to } of this.gaps) {
      const x = this.xOf(from), width = Math.max(LANES.leastMark, this.xOf(to) - x);
      if (to < scene.from || from > scene.to || x + width < drawnUntil + 1) continue;
      context.globalAlpha = 0.35;
      this.fillBox("muted", [x, LANES.axis, width, this.height]);
      context.globalAlpha = 1;
      if (width > 30) this.write("gap", [Math.max(x, this.left), LANES.axis, width, LANES.row]);
      drawnUntil = x + width;
    }
  }

  drawAxis() {
    const { from, to } = this.scene;
    const step = roundStep((to - from) / Math.max(1, (this.width - this.left) / 110));
    const origin = this.schedule.content.startNs / 1000;
    const decimals = clamp(6 - Math.floor(Math.log10(step)), 0, 6);
    this.fillBox("card", [0, 0, this.width, LANES.axis]);
    this.write("Time, in seconds", [4, 0, this.left - 8, LANES.axis], "muted");
    for (let time = Math.ceil((origin + from) / step) * step; time < origin + to; time += step) {
      const x = Math.round(this.xOf(time - origin));
      this.fillBox("line", [x, 0, 1, LANES.axis]);
      this.write((time / 1e6).toFixed(decimals), [x, 0, 110, LANES.axis], "muted");
    }
    this.fillBox("line", [0, LANES.axis - 1, this.width, 1]);
  }

  /** @param {PlotScene} scene */
  draw(scene) {
    const { context } = this;
    const first = Math.floor(scene.scroll / LANES.row);
    const inSight = scene.rows.slice(first, first + Math.ceil(this.height / LANES.row) + 1);
    this.scene = scene;
    context.font = `11px ${getComputedStyle(this.canvas).fontFamily}`;
    context.textBaseline = "middle";
    this.fillBox("card", [0, 0, this.width, this.height]);
    for (const row of inSight) this.drawRow(row);
    for (const row of inSight) this.drawWakeups(row);
    this.drawGaps();
    if (scene.chosen?.row) {
      const x = this.xOf(scene.chosen.from);
      context.strokeStyle = this.colours.focus;
      context.lineWidth = 2;
      context.strokeRect(x, this.yOf(scene.chosen.row), Math.max(2, this.xOf(scene.chosen.to) - x), LANES.row);
      context.lineWidth = 1;
    }
    this.fillBox("card", [0, 0, this.left, this.height]);
    for (const row of inSight) this.write(row.label, [4, this.yOf(row), this.left - 8, LANES.row]);
    this.drawAxis();
  }
}

// A row for each thread, on which a range of time and a thread can be chosen.

const THREADS_SHOWN = 100;
const KEY_STEPS = 50;

/** @typedef {{colour: string, name: string, event: number, kernel: ?boolean}} Layer */

class Timeline {
  /** @param {App} app */
  constructor(app) {
    this.app = app;
    /** @type {{tid: ?number, tids: Set<number>, canvas: HTMLCanvasElement}[]} */
    this.rows = [];
    this.drawn = "";
    const plots = byId("plots");
    plots.onpointerdown = event => this.drag(event);
    plots.onkeydown = event => handleKeys(event, {
      ArrowLeft: () => this.step(-1, event.shiftKey),
      ArrowRight: () => this.step(1, event.shiftKey),
      Escape: () => app.update({ range: null }),
    });
    byId("clear-filter").onclick = () => {
      app.update({ range: null, tid: null });
      plots.focus();
    };
  }

  /** @param {PointerEvent} press */
  drag(press) {
    if (press.button) return;
    const plots = byId("plots");
    const { left, width } = plots.getBoundingClientRect();
    const tickAt = (/** @type {number} */ x) =>
      Math.round(clamp((x - left) / width, 0, 1) * this.app.model.tickCount);
    const rangeTo = (/** @type {number} */ x) => {
      const [from, to] = [tickAt(press.clientX), tickAt(x)].sort((a, b) => a - b);
      return Math.abs(x - press.clientX) > 2 && to > from ? { from, to } : null;
    };
    plots.setPointerCapture(press.pointerId);
    plots.onpointermove = event => this.showRange(rangeTo(event.clientX));
    plots.onpointerup = plots.onpointercancel = event => {
      plots.onpointermove = plots.onpointerup = plots.onpointercancel = null;
      this.app.update(event.type === "pointerup" ? { range: rangeTo(event.clientX) } : {});
    };
  }

  /**
   * @param {number} direction
   * @param {boolean} resizes
   */
  step(direction, resizes) {
    const ticks = this.app.model.tickCount;
    const step = Math.ceil(ticks / KEY_STEPS);
    const range = this.app.state.range;
    let from = 0, to = Math.min(5 * step, ticks);
    if (range && resizes) {
      from = range.from;
      to = clamp(range.to + direction * step, from + 1, ticks);
    } else if (range) {
      from = clamp(range.from + direction * step, 0, ticks - (range.to - range.from));
      to = from + range.to - range.from;
    }
    this.app.update({ range: { from, to } }, "range keys");
  }

  /** @param {?TickRange} range */
  showRange(range) {
    const { tickCount, tickNs } = this.app.model;
    const marker = byId("range");
    marker.hidden = !range;
    byId("timeline-status").textContent = range
      ? `${formatTime(range.from * tickNs)} to ${formatTime(range.to * tickNs)}`
      : "Drag to choose a range, or pick a thread";
    if (!range) return;
    marker.style.left = `${shareOf(range.from, tickCount)}%`;
    marker.style.width = `${shareOf(range.to - range.from, tickCount)}%`;
  }

  /** @returns {Layer[]} What a bar is stacked from, bottom first. */
  layers() {
    const { event } = this.app.state;
    const parts = this.app.parts();
    if (parts.length) return parts.map(part => ({ ...part, kernel: null }));
    return [{ colour: "--user", name: "User", event, kernel: false },
            { colour: "--kernel", name: "Kernel", event, kernel: true }];
  }

  /**
   * Each layer's period in each interval of time.
   * @param {Layer} layer
   * @param {Track[]} tracks
   * @param {number} binCount
   */
  bin(layer, tracks, binCount) {
    const { model } = this.app;
    const { cells, paths } = model;
    const inKernel = model.functions.map(({ kind, object }) =>
      kind === Kind.KERNEL || object.startsWith("[kernel"));
    const bins = new Float64Array(binCount);
    const scale = binCount / model.tickCount;
    for (const track of tracks.filter(({ event }) => event === layer.event)) {
      for (let cell = track.firstCell; cell < track.firstCell + track.cellCount; cell++) {
        if (layer.kernel !== null && layer.kernel !== inKernel[paths.fn[cells.path[cell]]]) continue;
        const start = cells.tick[cell] * scale;
        const end = cellEnd(model, model.events[layer.event], cell) * scale;
        for (let bin = Math.floor(start); bin < end && bin < binCount; bin++)
          bins[bin] += cells.period[cell] * (Math.min(end, bin + 1) - Math.max(start, bin)) / (end - start);
      }
    }
    return bins;
  }

  /** The event's threads, heaviest first. The lightest of very many share a row. */
  threads() {
    const { model, state } = this.app;
    const own = model.tracks.filter(track => track.event === state.event);
    /** @type {{name: string, tid: ?number, tids: Set<number>}[]} */
    const threads = own.slice(0, THREADS_SHOWN).map(({ name, tid }) =>
      ({ name: `${name} ${tid}`, tid, tids: new Set([tid]) }));
    const rest = own.slice(THREADS_SHOWN).map(track => track.tid);
    if (rest.length) threads.push({ name: `${rest.length} more`, tid: null, tids: new Set(rest) });
    return threads;
  }

  drawRows() {
    const { model, state } = this.app;
    const layers = this.layers();
    const width = byId("plots").clientWidth;
    // Intervals that are too short would show the gaps between samples.
    const binCount = Math.floor(clamp(model.events[state.event].samples / 4, 20, Math.max(20, width / 4)));
    const rows = this.threads().map(thread => {
      const tracks = model.tracks.filter(track => thread.tids.has(track.tid));
      const stacks = layers.map(layer => this.bin(layer, tracks, binCount));
      const heights = stacks[0].map((_, bin) => stacks.reduce((sum, bins) => sum + bins[bin], 0));
      return { ...thread, stacks, peak: Math.max(...heights) };
    });
    const peak = Math.max(...rows.map(row => row.peak));
    const colours = layers.map(layer => usedColour(layer.colour));
    this.rows = rows.map(({ tid, tids, stacks }) => ({ tid, tids, canvas: drawBars(stacks, colours, peak, width) }));
    fill(byId("plot-rows"), this.rows.map(row => row.canvas));
    fill(byId("threads"), rows.map(({ name, tid }) => button(
      `thread-${tid}`, () => this.app.update({ tid: this.app.state.tid === tid ? null : tid }),
      { class: "entry" }, ...entryParts(name, ""))));
    showLegend("timeline-legend", layers.map(layer => [layer.colour, layer.name]));
    drawAxis(model.tickCount * model.tickNs, width);
  }

  /** Each thread's share of the range. */
  showShares() {
    const { model, state } = this.app;
    const tracks = model.tracks.filter(track => track.event === state.event);
    const periods = this.rows.map(({ tids }) => tracks.filter(track => tids.has(track.tid))
      .reduce((sum, track) => sum + weighTrack(model, track, state.range), 0));
    const all = periods.reduce((a, b) => a + b, 0);
    byId("threads").querySelectorAll(".number").forEach((figure, i) => {
      figure.textContent = formatShare(shareOf(periods[i], all));
    });
  }

  render() {
    const { state } = this.app;
    const looks = [state.event, byId("plots").clientWidth, usedColour("--user")].join();
    if (looks !== this.drawn) this.drawRows();
    this.drawn = looks;
    this.showShares();
    this.rows.forEach(({ tid, canvas }, i) => {
      canvas.classList.toggle("faded", state.tid !== null && tid !== state.tid);
      byId("threads").children[i].ariaPressed = String(tid !== null && tid === state.tid);
    });
    byId("clear-filter").hidden = !state.range && state.tid === null;
    this.showRange(state.range);
  }
}

/**
 * A canvas can't read the style's variables.
 * @param {string} variable
 */
function usedColour(variable) {
  const probe = document.body.appendChild(el("i", { style: `color: var(${variable})`, hidden: "" }));
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

/**
 * @param {Float64Array[]} stacks
 * @param {string[]} colours
 * @param {number} peak
 * @param {number} width
 */
function drawBars(stacks, colours, peak, width) {
  const rowHeight = 27, barHeight = 23;
  const canvas = el("canvas", {
    width: Math.round(width * devicePixelRatio), height: Math.round(rowHeight * devicePixelRatio),
  });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const edge = (/** @type {number} */ bin) => Math.round(bin * canvas.width / stacks[0].length);
  for (let bin = 0; bin < stacks[0].length; bin++) {
    let bottom = canvas.height;
    stacks.forEach((bins, layer) => {
      if (!bins[bin]) return;
      const height = Math.max(1, bins[bin] / peak * barHeight * devicePixelRatio);
      bottom -= height;
      context.fillStyle = colours[layer];
      context.fillRect(edge(bin), bottom, Math.max(1, edge(bin + 1) - edge(bin) - 1), height);
    });
  }
  return canvas;
}

/**
 * The first of 1, 2, 5, 10, 20 and so on that is at least as large.
 * @param {number} least
 */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find(factor => factor * power >= least) ?? 10);
}

/**
 * @param {number} duration
 * @param {number} width
 */
function drawAxis(duration, width) {
  const labelPixels = 60;
  const step = roundStep(duration / Math.max(3, width / 90));
  const labels = [];
  for (let time = 0; time < duration * (1 - labelPixels / width); time += step)
    labels.push(el("span", { style: `left: ${shareOf(time, duration)}%` }, formatTime(time)));
  fill(byId("axis"), labels);
}

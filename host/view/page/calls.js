// Sums the samples that the timeline lets through: by path, by function and as a tree.

/**
 * @typedef {{from: number, to: number}} TickRange
 * @typedef {{range: ?TickRange, tid: ?number}} Filter
 * @typedef {ReturnType<typeof weigh>} Weights
 *
 * @typedef {object} Branch A box of the flame graph.
 * @property {number} fn
 * @property {number[]} values A period for each of the weights that it was made from.
 * @property {number} samples Of the first of them.
 * @property {() => Branch[]} branches Worked out on demand, since most are too narrow to be drawn.
 * @property {() => Iterable<number>} leaves The sampled paths that it is made of.
 * @property {(search: Search) => boolean} leadsTo False if no match can be under it.
 */

/**
 * The tick at which a cell ends.
 * @param {Model} model
 * @param {ProfileEvent} event
 * @param {number} cell
 */
function cellEnd({ cells, tickNs, tickCount }, event, cell) {
  const length = event.lasts && tickNs ? Math.max(1, cells.period[cell] / tickNs) : 1;
  return Math.min(cells.tick[cell] + length, tickCount);
}

/**
 * How much of a cell counts, from 0 to 1. A sample that lasts counts as far as it lies in the range.
 * @param {Model} model
 * @param {ProfileEvent} event
 * @param {number} cell
 * @param {?TickRange} range
 */
function partInRange(model, event, cell, range) {
  if (!range) return 1;
  const start = model.cells.tick[cell], end = cellEnd(model, event, cell);
  return Math.max(0, Math.min(end, range.to) - Math.max(start, range.from)) / (end - start);
}

/**
 * @param {Model} model
 * @param {Track} track
 * @param {?TickRange} range
 */
function weighTrack(model, { event, firstCell, cellCount }, range) {
  let period = 0;
  for (let cell = firstCell; cell < firstCell + cellCount; cell++)
    period += model.cells.period[cell] * partInRange(model, model.events[event], cell, range);
  return period;
}

/**
 * One event's periods by path and by line.
 * @param {Model} model
 * @param {number} index The event's.
 * @param {Filter} filter
 */
function weigh(model, index, { range, tid }) {
  const { cells, paths } = model;
  const event = model.events[index];
  const self = new Float64Array(paths.count);
  const samples = new Float64Array(paths.count);
  const lines = new Float64Array(model.lineCount);
  for (const track of model.tracks) {
    if (track.event !== index || (tid !== null && track.tid !== tid)) continue;
    for (let cell = track.firstCell; cell < track.firstCell + track.cellCount; cell++) {
      const part = partInRange(model, event, cell, range);
      if (!part) continue;
      self[cells.path[cell]] += cells.period[cell] * part;
      lines[cells.line[cell]] += cells.period[cell] * part;
      samples[cells.path[cell]] += cells.samples[cell];
    }
  }
  const total = withCallees(model, self);
  const totalSamples = withCallees(model, samples);
  const untrimmed = range || tid !== null ? undefined : model.untrimmedTotals?.[index];
  return { event, self, total, samples, totalSamples, lines, all: total[0], untrimmed };
}

/**
 * @param {Model} model
 * @param {Float64Array} self
 */
function withCallees({ paths }, self) {
  const total = self.slice();
  for (let path = paths.count - 1; path > 0; path--) total[paths.caller[path]] += total[path];
  return total;
}

/**
 * Sums paths, with their callees, by a key. A path under another of the same key is already in that
 * one's sum, so recursion counts once.
 * @param {Model} model
 * @param {Weights} weights
 * @param {(path: number) => number} keyOf A function's id, or -1 to leave the path out.
 */
function sumOutermost({ paths, functions }, weights, keyOf) {
  const sums = new Float64Array(functions.length);
  const countedUntil = new Int32Array(functions.length);
  for (let path = 1; path < paths.count; path++) {
    const key = keyOf(path);
    if (key < 0 || path < countedUntil[key]) continue;
    sums[key] += weights.total[path];
    countedUntil[key] = paths.end[path];
  }
  return sums;
}

/**
 * @param {Model} model
 * @param {Weights} weights
 */
function sumFunctions(model, weights) {
  const { paths } = model;
  const self = new Float64Array(model.functions.length);
  const samples = new Float64Array(model.functions.length);
  for (let path = 1; path < paths.count; path++) {
    self[paths.fn[path]] += weights.self[path];
    samples[paths.fn[path]] += weights.samples[path];
  }
  const total = sumOutermost(model, weights, path => paths.fn[path]);
  total.set(weights.untrimmed ?? []);
  return { self, samples, total };
}

/**
 * The period that passes between a function and each of the others.
 * @param {Model} model
 * @param {Weights} weights
 * @param {number} id
 */
function sumNeighbours(model, weights, id) {
  const { fn, caller } = model.paths;
  return {
    callers: sumOutermost(model, weights, path => fn[path] === id ? fn[caller[path]] : -1),
    callees: sumOutermost(model, weights, path => fn[caller[path]] === id ? fn[path] : -1),
  };
}

/**
 * The tree from the outermost callers in.
 * @param {Model} model
 * @param {Weights[]} series
 * @returns {Branch}
 */
function calleeTree(model, series, path = 0) {
  const { fn, end } = model.paths;
  return {
    fn: fn[path],
    values: series.map(weights => weights.total[path]),
    samples: series[0].totalSamples[path],
    branches() {
      const branches = [];
      for (let callee = path + 1; callee < end[path]; callee = end[callee])
        if (series[0].total[callee]) branches.push(calleeTree(model, series, callee));
      return branches;
    },
    leaves: () => Int32Array.from({ length: end[path] - path }, (_, i) => path + i),
    leadsTo: search => search.atOrBelow[path] > 0,
  };
}

/**
 * The tree from the sampled functions out.
 * @param {Model} model
 * @param {Weights[]} series
 */
function callerTree(model, series) {
  const { fn, caller, count } = model.paths;

  /**
   * @param {number} id
   * @param {number[]} leaves The sampled paths that pass through this branch,
   * @param {number[]} next and where each goes on.
   * @returns {Branch}
   */
  function branch(id, leaves, next) {
    const sum = (/** @type {Float64Array} */ byPath) =>
      leaves.reduce((total, leaf) => total + byPath[leaf], 0);
    return {
      fn: id,
      values: series.map(weights => sum(weights.self)),
      samples: sum(series[0].samples),
      branches() {
        /** @type {Map<number, {leaves: number[], next: number[]}>} */
        const groups = new Map();
        next.forEach((path, i) => {
          if (!path) return;
          let group = groups.get(fn[path]);
          if (!group) groups.set(fn[path], group = { leaves: [], next: [] });
          group.leaves.push(leaves[i]);
          group.next.push(caller[path]);
        });
        return [...groups].map(([key, group]) => branch(key, group.leaves, group.next));
      },
      leaves: () => leaves,
      leadsTo: search => next.some(path => search.atOrAbove[path]),
    };
  }

  const leaves = [];
  for (let path = 1; path < count; path++)
    if (series.some(weights => weights.self[path])) leaves.push(path);
  return branch(-1, leaves, leaves);
}

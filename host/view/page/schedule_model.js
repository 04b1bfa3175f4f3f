// What each CPU and thread did, from a recording with --sched.
//
// It comes as rows of slices: for each CPU its runs and its interrupts, and then for each thread its
// spans and its samples. A row is sorted, and its slices don't overlap. Times are microseconds from
// the schedule's start. Names and stacks are numbered from 1, and 0 is none.

/**
 * @typedef {{ns: number, frames: string[]}} StackTime
 * @typedef {{text: string, ns: number, stacks: StackTime[], meanwhile: Cause[]}} Cause
 * @typedef {{comm: string, tid: number, start_ns: number, ns: number, cut: boolean, usual_ns: number,
 *            small_ns: number, causes: Cause[]}} Delay
 *
 * @typedef {object} Delays As `phost delays --json` has it.
 * @property {string} verdict
 * @property {number} late
 * @property {Delay[]} late_cycles
 * @property {(Cause & {comm: string, cycles: number})[]} findings
 * @property {{tid: number, judged: boolean, worst_delay?: Delay}[]} threads
 * @property {{start_ns: number, ns: number}[]} gaps
 * @property {string[]} unknown
 *
 * @typedef {object} ScheduleContent
 * @property {number} startNs
 * @property {boolean} hasWakeups
 * @property {Delays} delays
 * @property {{isShown: boolean, runCount: number, interruptCount: number}[]} cpus
 * @property {{comm: string, tid: number, isShown: boolean, spanCount: number, sampleCount: number}[]} threads
 * @property {number} stackCount
 * @property {string[]} names
 *
 * @typedef {{first: number, end: number}} SliceRow The indexes of its slices.
 * @typedef {{label: string, tid: number, isShown: boolean, slices: SliceRow, samples: SliceRow}} ThreadRow
 * @typedef {{label: string, isShown: boolean, slices: SliceRow, interrupts: SliceRow}} CpuRow
 */

/** As `enum span_state`, and then the idle task's runs. */
const Slice = { RUNNING: 0, READY: 1, BLOCKED: 2, IDLE: 4 };
/** A blocked span's `other` is 0, this, or FIRST_WAKER plus a thread's index. */
const WOKEN_BY_INTERRUPT = 1, FIRST_WAKER = 2;

class Schedule {
  /**
   * @param {ScheduleContent} content
   * @param {ColumnReader} reader
   */
  constructor(content, reader) {
    this.content = content;
    this.delays = content.delays;
    /** @type {SliceRow[]} */
    const rows = [];
    const row = (/** @type {number} */ count) => {
      const first = rows.length ? rows[rows.length - 1].end : 0;
      rows.push({ first, end: first + count });
      return rows[rows.length - 1];
    };
    /** @type {CpuRow[]} */
    this.cpus = content.cpus.map(({ isShown, runCount, interruptCount }, number) =>
      ({ label: `CPU ${number}`, isShown, slices: row(runCount), interrupts: row(interruptCount) }));
    /** @type {ThreadRow[]} */
    this.threads = content.threads.map(({ comm, tid, isShown, spanCount, sampleCount }) =>
      ({ label: `${comm} (${tid})`, tid, isShown, slices: row(spanCount), samples: row(sampleCount) }));

    const count = row(0).end;
    this.start = reader.read(count);
    this.end = reader.read(count);
    this.kind = new Uint8Array(reader.read(count));
    /** The CPU's number plus 1. */
    this.cpu = new Uint16Array(reader.read(count));
    /** A run's thread, an interrupt's name, or a blocked span's waker. */
    this.other = new Uint32Array(reader.read(count));
    this.stack = new Uint32Array(reader.read(count));
    this.stackEnds = reader.read(content.stackCount);
    for (let i = 1; i < content.stackCount; i++) this.stackEnds[i] += this.stackEnds[i - 1];
    this.stackNames = new Uint32Array(reader.read(this.stackEnds[content.stackCount - 1] ?? 0));
    /** The time that all slices before each have spent running, and ready. */
    this.sums = [new Float64Array(count + 1), new Float64Array(count + 1)];
    this.first = Infinity;
    this.last = 0;
    for (const each of rows) this.placeRow(each);
    this.first = Math.min(this.first, this.last);
  }

  /**
   * Starts and ends are stored as the time since the slice before, and as lengths.
   * @param {SliceRow} row
   */
  placeRow({ first, end }) {
    const [running, ready] = this.sums;
    let time = 0;
    for (let i = first; i < end; i++) {
      const length = this.end[i];
      this.start[i] += time;
      time = this.end[i] += this.start[i];
      running[i + 1] = running[i] + (this.kind[i] === Slice.RUNNING ? length : 0);
      ready[i + 1] = ready[i] + (this.kind[i] === Slice.READY ? length : 0);
    }
    if (end > first) this.first = Math.min(this.first, this.start[first]);
    this.last = Math.max(this.last, time);
  }

  /**
   * The index of the row's first slice that ends after a time, or the row's end.
   * @param {SliceRow} row
   * @param {number} time
   */
  indexAfter(row, time) {
    let low = row.first, high = row.end;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.end[middle] <= time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /**
   * The indexes of the slices that overlap a stretch.
   * @param {SliceRow} row
   * @param {number} from
   * @param {number} to
   */
  *within(row, from, to) {
    for (let i = this.indexAfter(row, from); i < row.end && this.start[i] <= to; i++) yield i;
  }

  /**
   * A count of the time that a row has spent running or ready. Only differences mean anything.
   * @param {SliceRow} row
   * @param {number} kind
   * @param {number} time
   */
  timeUntil(row, kind, time) {
    const i = this.indexAfter(row, time);
    return this.sums[kind][i] + (i < row.end && this.kind[i] === kind ? Math.max(0, time - this.start[i]) : 0);
  }

  /** @param {number} number */
  name(number) {
    return this.content.names[number - 1];
  }

  /**
   * Leaf first.
   * @param {number} stack
   */
  frames(stack) {
    if (!stack) return [];
    return [...this.stackNames.subarray(this.stackEnds[stack - 2] ?? 0, this.stackEnds[stack - 1])]
      .map(name => this.name(name));
  }

  /**
   * @param {{start_ns: number, ns: number}} stretch
   */
  place(stretch) {
    const from = (stretch.start_ns - this.content.startNs) / 1000;
    return { from, to: from + stretch.ns / 1000 };
  }

  /**
   * The thread that had a delay. A tid may have been used more than once.
   * @param {Delay} delay
   */
  threadOf(delay) {
    const { from } = this.place(delay);
    return this.threads.find(({ tid, slices }) => tid === delay.tid && this.indexAfter(slices, from) < slices.end);
  }
}

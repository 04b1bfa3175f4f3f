// What the schedule says of the delay or the slice that is chosen.

const STACKS_SHOWN = 3, RUNNERS_SHOWN = 5;

/**
 * @param {string[]} frames
 */
function stackElement(frames) {
  return el("p", { class: "stack" }, frames.join(" < "));
}

/**
 * @param {Cause} cause
 * @param {string} [subject]
 * @returns {HTMLElement}
 */
function causeElement(cause, subject = "") {
  return el("li", {}, el("strong", {}, formatTime(cause.ns)), ` ${subject}${cause.text}`,
            ...cause.stacks.map(({ frames }) => stackElement(frames)),
            el("ul", {}, ...cause.meanwhile.map(inner => causeElement(inner))));
}

/**
 * @param {Delay} delay
 * @param {string} what
 */
function describeDelay(delay, what) {
  /** @type {[number, string][]} */
  const rest = [[delay.small_ns, "in parts too small to blame"], [delay.usual_ns, "as in its usual cycles"]];
  return [el("h2", {}, `${delay.comm} (${delay.tid}): ${what} of ${delay.cut ? "at least " : ""}` +
                       `${formatTime(delay.ns)}, at ${(delay.start_ns / 1e9).toFixed(6)}`),
          el("ul", {}, ...delay.causes.map(cause => causeElement(cause)),
             ...rest.filter(([ns]) => ns)
               .map(([ns, text]) => el("li", {}, el("strong", {}, formatTime(ns)), ` ${text}`)))];
}

/** @param {Delays} delays */
function describeFindings(delays) {
  return [el("h2", {}, delays.findings.length ? "What to mend, by the time that it cost" : "Choose a slice or a delay"),
          el("ul", {}, ...delays.findings.slice(0, 20).map(finding => causeElement(
            finding, `in ${finding.cycles} late cycle${finding.cycles === 1 ? "" : "s"}: ${finding.comm} `))),
          ...delays.unknown.map(line => el("p", { class: "limit" }, line))];
}

/**
 * The stacks that a thread was sampled in most often, within a stretch.
 * @param {Schedule} schedule
 * @param {ThreadRow} thread
 * @param {number} from
 * @param {number} to
 * @returns {StackTime[]}
 */
function sampledStacks(schedule, thread, from, to) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const i of schedule.within(thread.samples, from, to)) {
    const key = schedule.frames(schedule.stack[i]).join("\n");
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return [...counts].sort((a, b) => b[1] - a[1]).slice(0, STACKS_SHOWN)
    .map(([key]) => ({ ns: 0, frames: key.split("\n") }));
}

/**
 * Who ran on a CPU within a stretch.
 * @param {Schedule} schedule
 * @param {CpuRow | undefined} cpu
 * @param {number} from
 * @param {number} to
 * @returns {Cause[]}
 */
function runnersOf(schedule, cpu, from, to) {
  /** @type {Map<?ThreadRow, number>} */
  const times = new Map();
  for (const i of cpu ? schedule.within(cpu.slices, from, to) : []) {
    const thread = schedule.kind[i] === Slice.IDLE ? null : schedule.threads[schedule.other[i]];
    times.set(thread, (times.get(thread) ?? 0) + Math.min(schedule.end[i], to) - Math.max(schedule.start[i], from));
  }
  return [...times].filter(([, time]) => time).sort((a, b) => b[1] - a[1]).slice(0, RUNNERS_SHOWN)
    .map(([thread, time]) => ({
      ns: time * 1000, text: thread ? `while ${thread.label} ran` : "while the CPU was idle", meanwhile: [],
      stacks: thread ? sampledStacks(schedule, thread, from, to) : [],
    }));
}

/**
 * @param {Schedule} schedule
 * @param {number} slice
 */
function wakerText(schedule, slice) {
  const waker = schedule.other[slice];
  if (!schedule.content.hasWakeups) return "; wake-ups weren't recorded, so that includes its wait for a CPU";
  if (waker === WOKEN_BY_INTERRUPT) return ", until an interrupt woke it";
  return waker ? `, until ${schedule.threads[waker - FIRST_WAKER].label} woke it` : "";
}

/**
 * @param {Schedule} schedule
 * @param {CpuRow | ThreadRow} row
 * @param {number} slice
 */
function describeSlice(schedule, row, slice) {
  const from = schedule.start[slice], to = schedule.end[slice], length = formatTime((to - from) * 1000);
  const kind = schedule.kind[slice], cpu = schedule.cpus[schedule.cpu[slice] - 1];
  const heading = (/** @type {string} */ text) => el("h2", {}, text);
  if (kind === Slice.IDLE) return [heading(`${row.label} was idle for ${length}`)];
  if (kind === Slice.BLOCKED)
    return [heading(`${row.label} was blocked for ${length}${wakerText(schedule, slice)}`),
            stackElement(schedule.frames(schedule.stack[slice]))];
  if (kind === Slice.READY)
    return [heading(`${row.label} was ready for ${length}`),
            el("ul", {}, ...runnersOf(schedule, cpu, from, to).map(cause => causeElement(cause)))];
  const thread = "interrupts" in row ? schedule.threads[schedule.other[slice]] : row;
  const interrupts = new Set([...cpu ? schedule.within(cpu.interrupts, from, to) : []]
    .map(i => schedule.name(schedule.other[i])));
  return [heading(`${thread.label} ran for ${length}${cpu ? ` on ${cpu.label}` : ""}`),
          ...interrupts.size ? [el("p", {}, `Interrupted by ${[...interrupts].join(", ")}`)] : [],
          ...sampledStacks(schedule, thread, from, to).map(({ frames }) => stackElement(frames))];
}

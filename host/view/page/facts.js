// The board's facts, and the profile's warnings.

/** With fewer, a share can be off by more than ten points. */
const ENOUGH_SAMPLES = 100;

/**
 * A line that is indented gives a detail of the one before.
 * @param {Recording} recording
 */
function limitsOf(recording) {
  return recording.limits.split("\n").filter(Boolean);
}

/**
 * Says above every view that the page has only a part of a recording.
 * @param {Model} model
 */
function showPart({ recordings, diff }) {
  const lines = recordings.flatMap(({ part }, i) => part.split("\n").filter(Boolean)
    .map(line => el("p", {}, diff ? `${["Before", "After"][i]}: ${line}` : line)));
  byId("part").hidden = !lines.length;
  fill(byId("part"), [el("strong", {}, "The shares on this page are of a part, not of the whole."), ...lines]);
}

/**
 * What the chosen samples themselves show to be wrong with them. Of the whole recording, phost has
 * already told all but their number.
 * @param {App} app
 */
function sampleLimits(app) {
  const { model, state } = app;
  if (model.diff || !model.events.length) return [];
  const weights = app.weights(state.event);
  const count = weights.totalSamples[0];
  const limits = [];
  // Waits are timed, and an event with the period 1 is counted, so their shares don't vary by chance.
  const isExact = weights.event.lasts || weights.all === count;
  if (count < ENOUGH_SAMPLES && (!isExact || app.filterName())) {
    // Half of the widest 95% interval.
    const margin = isExact ? "" : `: a share can be off by ${Math.round(98 / Math.sqrt(count))} points either way`;
    limits.push(count ? `Only ${count} sample${count === 1 ? "" : "s"} of ${weights.event.name}${margin}`
      : `No samples of ${weights.event.name}`);
  }
  if (!app.filterName()) return limits;
  const { self, total } = sumFunctions(model, weights);
  /** @type {(sums: Float64Array, counts: (fn: ProfileFunction) => boolean, text: string) => void} */
  const add = (sums, counts, text) => {
    const share = shareOf(model.functions.filter(counts).reduce((sum, { id }) => sum + sums[id], 0), weights.all);
    if (share >= 0.005) limits.push(`${formatShare(share)} ${text}`);
  };
  add(self, fn => fn.naming === Naming.NO_SYMBOL, "is in code that has no symbol");
  add(total, fn => fn.kind === Kind.MARK && fn.name === "[incomplete]", "has stacks that stop early");
  add(self, fn => fn.naming === Naming.NO_CODE && fn.name.startsWith("[unknown"), "stands for samples that were lost");
  return limits;
}

/** @param {App} app */
function countLimits(app) {
  const { recordings, diff } = app.model;
  return recordings.flatMap(limitsOf).filter(line => !line.startsWith(" ")).length +
    (diff?.skipped_events.length ?? 0) + sampleLimits(app).length;
}

/**
 * @param {string} title
 * @param {string[][]} facts
 */
function factSection(title, facts, className = "") {
  const list = fill(el("dl"), facts.flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));
  return el("section", { class: className }, el("h3", {}, title), list);
}

/**
 * @param {string} subject
 * @param {string[]} limits
 * @param {HTMLElement} otherwise
 */
function trustSection(subject, limits, otherwise) {
  const lines = limits.map(line => el("p", { class: line.startsWith(" ") ? "limit detail" : "limit" }, line));
  return el("section", { class: "wide" }, el("h3", {}, `What limits ${subject}`),
            ...lines.length ? lines : [otherwise]);
}

class FactsView {
  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.element = byId("view-facts");
  }

  keys() {
    return {};
  }

  /** @param {string[]} limits The whole recording's. */
  trustSections(limits) {
    const { app } = this;
    const own = sampleLimits(app), part = app.filterName();
    const allClear = el("p", { class: own.length ? "" : "good" },
                        "No losses, unnamed code or short stacks were found.");
    if (!part) return [trustSection("this profile", [...limits, ...own], allClear)];
    const samples = formatCount(app.weights(app.state.event).totalSamples[0]);
    return [trustSection(`the chosen ${part}`, own, el("p", {}, `Its ${samples} samples add no limit of their own.`)),
            trustSection("the whole recording", limits, allClear)];
  }

  render() {
    const { recordings, diff } = this.app.model;
    fill(this.element, recordings.flatMap((recording, i) => {
      const side = ["before", "after"][i];
      const skipped = (diff?.skipped_events ?? []).filter(event => event.only_in === side)
        .map(event => `Only this recording has samples of ${event.name}, so it was not compared`);
      const facts = el("div", { class: "facts" },
                       ...this.trustSections([...skipped, ...limitsOf(recording)]),
                       factSection("Board", recording.board),
                       factSection("Recording", recording.recording),
                       factSection("Sampled files and their build-ids", recording.objects, "wide"));
      return diff ? [el("h2", {}, ["Before", "After"][i]), facts] : [facts];
    }));
  }
}

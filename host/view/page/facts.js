// The board's facts, and the profile's warnings.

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

/** @param {Model} model */
function countLimits(model) {
  return model.recordings.flatMap(limitsOf).filter(line => !line.startsWith(" ")).length +
    (model.diff?.skipped_events.length ?? 0);
}

/**
 * @param {string} title
 * @param {string[][]} facts
 */
function factSection(title, facts, className = "") {
  const list = fill(el("dl"), facts.flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));
  return el("section", { class: className }, el("h3", {}, title), list);
}

/** @param {string[]} limits */
function trustSection(limits) {
  const lines = limits.map(line => el("p", { class: line.startsWith(" ") ? "limit detail" : "limit" }, line));
  if (!lines.length) lines.push(el("p", { class: "good" }, "No losses, unnamed code or short stacks were found."));
  return el("section", { class: "wide" }, el("h3", {}, "What limits this profile"), ...lines);
}

class FactsView {
  /** @param {App} app */
  constructor(app) {
    this.model = app.model;
    this.element = byId("view-facts");
  }

  keys() {
    return {};
  }

  render() {
    const { recordings, diff } = this.model;
    fill(this.element, recordings.flatMap((recording, i) => {
      const side = ["before", "after"][i];
      const skipped = (diff?.skipped_events ?? []).filter(event => event.only_in === side)
        .map(event => `Only this recording has samples of ${event.name}, so it was not compared`);
      const facts = el("div", { class: "facts" },
                       trustSection([...skipped, ...limitsOf(recording)]),
                       factSection("Board", recording.board),
                       factSection("Recording", recording.recording),
                       factSection("Sampled files and their build-ids", recording.objects, "wide"));
      return diff ? [el("h2", {}, ["Before", "After"][i]), facts] : [facts];
    }));
  }
}

// A comparison's table of functions, and its verdict.

const VERDICT_NAMES = { grew: "Grew", shrank: "Shrank", "within noise": "Within noise" };
const VERDICT_TONES = { grew: "bad", shrank: "good", "within noise": "hint" };

class ChangesView {
  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.element = byId("change-table");
    /** @type {?Change} */
    this.chosen = null;
    /** @type {SortedTable<Change>} */
    this.table = new SortedTable(app, this.element, row => this.choose(row), row => app.showInGraph(row));
  }

  keys() {
    return this.table.matchKeys();
  }

  /** @param {Change} row */
  choose(row) {
    this.app.note({ fn: this.app.model.functions.findIndex(fn => isSameFunction(fn, row)) });
    this.chosen = row;
  }

  /**
   * @param {Search} _
   * @param {Matches} matches
   */
  describeHidden(_, matches) {
    const { functions } = this.app.model;
    const listed = new Set(this.table.rows.map(({ name }) => name));
    return matchesLeftOut(matches, id => listed.has(functions[id].name), "outside the table");
  }

  render() {
    const { model, state } = this.app;
    const compared = /** @type {ComparedEvent} */ (this.app.comparedEvent());
    const amount = (/** @type {number} */ period) => formatAmount(period, model.events[state.event]);
    const finds = searchTest(state.query);
    const verdict = (/** @type {Change} */ row) => row.regression ? "Regression" : VERDICT_NAMES[row.verdict];
    /** @type {(title: string, value: (row: Change) => number, text: (row: Change) => string) => Column<Change>} */
    const judged = (title, value, text) =>
      ({ title, value, cell: row => el("td", { class: `number ${VERDICT_TONES[row.verdict]}` }, text(row)) });
    const verdictColumn = (/** @type {(row: Change) => number} */ change) =>
      judged("Verdict", row => (row.verdict === "within noise" ? 0 : change(row)), verdict);
    /** @type {Column<Change>[]} */
    const shares = [shareColumn("Before", row => row.before.share), shareColumn("After", row => row.after.share)];
    /** @type {Column<Change>[]} */
    const amounts = [numberColumn("Was", row => row.before.period, amount),
                     numberColumn("Now", row => row.after.period, amount)];
    /** @type {Column<Change>[]} */
    const columns = model.diff?.compared_by === "time"
      ? [...amounts,
         judged("Change", row => Math.abs(row.period_change),
                row => formatSignedAmount(row.period_change, model.events[state.event])),
         judged("Growth", growthOf, row => (row.before.period ? `${formatSigned(growthOf(row), 1)}%` : "new")),
         numberColumn("Noise", row => row.period_noise, noise => `±${amount(noise)}`),
         verdictColumn(row => row.period_change), ...shares]
      : [...shares,
         judged("Change", row => Math.abs(row.change), row => formatSigned(row.change)),
         numberColumn("Noise", row => row.noise, noise => `±${noise.toFixed(2)}`),
         verdictColumn(row => row.change), ...amounts];
    const fn = model.functions[state.fn];
    this.table.show([...columns, ...nameColumns()], compared.functions.filter(finds), 2,
                    row => fn ? isSameFunction(fn, row) : row === this.chosen);
  }
}

/**
 * @param {ProfileFunction} fn
 * @param {Change} row
 */
function isSameFunction(fn, row) {
  return fn.name === row.name && fn.object === row.object;
}

/**
 * In per cent of the time before.
 * @param {Judged} row
 */
function growthOf({ before, period_change }) {
  return before.period ? 100 * period_change / before.period : Infinity;
}

/**
 * @param {number} change
 * @param {ProfileEvent} event
 */
function formatSignedAmount(change, event) {
  return (change < 0 ? "−" : change ? "+" : "") + formatAmount(Math.abs(change), event);
}

/**
 * The change in time that noise explains in a part of an event. It goes with the root of the time.
 * @param {ComparedEvent} event
 * @param {number} periods The part's, before and after together.
 */
function noiseOf({ before, after, period_noise }, periods) {
  return period_noise * Math.sqrt(periods / (before.period + after.period));
}

/** @param {Diff} diff */
function showVerdict({ outcome, summary, basis, findings }) {
  const verdict = byId("verdict");
  verdict.hidden = outcome === "ungated";
  verdict.className = outcome === "passed" ? "good" : "bad";
  verdict.textContent = `${summary}.`;
  byId("basis").hidden = false;
  fill(byId("basis"), [`${basis}.`, ...findings].map(line => el("p", {}, line)));
}

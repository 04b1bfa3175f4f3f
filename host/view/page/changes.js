// A comparison's table of functions, and its verdict.

class ChangesView {
  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.element = byId("change-table");
    /** @type {SortedTable<Change>} */
    this.table = new SortedTable(this.element, () => {}, row => app.showInGraph(row.name));
  }

  keys() {
    return {};
  }

  render() {
    const { model, state } = this.app;
    const compared = /** @type {ComparedEvent} */ (this.app.comparedEvent());
    const amount = (/** @type {number} */ period) => formatAmount(period, model.events[state.event]);
    const finds = searchTest(state.query);
    const tone = (/** @type {Change} */ row) => !row.significant ? "hint" : row.change > 0 ? "bad" : "good";
    const verdict = (/** @type {Change} */ row) =>
      row.regression ? "Regression" : !row.significant ? "Within noise" : row.change > 0 ? "Grew" : "Shrank";
    /** @type {Column<Change>[]} */
    const columns = [
      shareColumn("Before", row => row.before.share),
      shareColumn("After", row => row.after.share),
      { title: "Change", value: row => Math.abs(row.change),
        cell: row => el("td", { class: `number ${tone(row)}` }, formatSigned(row.change)) },
      numberColumn("Noise", row => row.noise, noise => `±${noise.toFixed(2)}`),
      { title: "Verdict", value: row => (row.significant ? row.change : 0),
        cell: row => el("td", { class: `number ${tone(row)}` }, verdict(row)) },
      numberColumn("Was", row => row.before.period, amount),
      numberColumn("Now", row => row.after.period, amount),
      ...nameColumns(),
    ];
    this.table.show(columns, compared.functions.filter(row => finds(row.name, row.object)), 2, () => false);
  }
}

/** @param {Diff} diff */
function showVerdict(diff) {
  const verdict = byId("verdict");
  const grown = diff.events.flatMap(event => event.functions.filter(row => row.regression)
    .map(row => `${row.name} ${formatSigned(row.change)} (${event.name})`));
  verdict.hidden = diff.fail_above === null || !diff.events.length;
  verdict.className = grown.length ? "bad name" : "good name";
  verdict.textContent = grown.length
    ? `Failed. Grew by more than ${diff.fail_above} points and the noise: ${grown.join(", ")}`
    : `Passed. No function's share grew by more than ${diff.fail_above} points and the noise.`;
}

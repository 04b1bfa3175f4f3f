// The table of functions, with the chosen one's callers and callees beside it.

const NEIGHBOURS_SHOWN = 50;

/** @typedef {Model["functions"][number]} ProfileFunction */

class FunctionsView {
  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.element = byId("function-table");
    /** @type {SortedTable<ProfileFunction>} */
    this.table = new SortedTable(app, this.element, fn => this.showNeighbours(fn), fn => this.open(fn));
    /** @type {Float64Array} */
    this.totals = new Float64Array();
  }

  keys() {
    return { ...this.table.matchKeys(), a: () => this.app.annotate(this.app.state.fn) };
  }

  /**
   * @param {Search} _
   * @param {Matches} matches
   */
  describeHidden(_, matches) {
    return matchesLeftOut(matches, id => this.app.isCode(id), "outside the table");
  }

  /** @param {ProfileFunction} fn */
  open(fn) {
    if (this.app.listingOf(fn.id)) this.app.annotate(fn.id);
    else this.app.showInGraph(fn);
  }

  /**
   * @param {string} title
   * @param {Float64Array} sums By function.
   * @param {number} whole
   */
  neighbourList(title, sums, whole) {
    const { app } = this;
    const list = app.model.functions.filter(fn => sums[fn.id] && fn.kind !== Kind.COMMAND)
      .sort((a, b) => sums[b.id] - sums[a.id]);
    const entries = list.slice(0, NEIGHBOURS_SHOWN).map(fn => {
      const share = shareOf(sums[fn.id], whole);
      const entry = button(`${title}-${fn.id}`, () => app.showFunction(fn.id),
                           { class: "entry bar", style: `--share: ${share.toFixed(1)}%` },
                           ...entryParts(fn.name, formatShare(share)));
      entry.disabled = !app.isCode(fn.id);
      return entry;
    });
    const none = app.model.recordings[0].hasCallers ? "None" : "Not recorded: record with -g";
    const rest = list.length - entries.length;
    return el("section", { "aria-label": title }, el("h3", {}, title), ...entries,
              el("p", { class: "hint" }, rest ? `and ${rest} more` : list.length ? "" : none));
  }

  /** @param {ProfileFunction} fn */
  showNeighbours(fn) {
    const { app } = this;
    const weights = app.weights(app.state.event);
    const total = this.totals[fn.id];
    const { callers, callees } = sumNeighbours(app.model, weights, fn.id);
    app.note({ fn: fn.id });
    fill(byId("neighbours"), [
      el("h2", {}, fn.name),
      el("p", { class: "hint" }, `${fn.object} · ${formatAmount(total, weights.event)} with callees`),
      el("div", { class: "actions" }, button("annotate", () => app.annotate(fn.id), {}, "Annotate"),
         button("in-graph", () => app.showInGraph(fn), {}, "Find in flame graph")),
      this.neighbourList("Callers", callers, total),
      this.neighbourList("Callees", callees, total),
    ]);
  }

  render() {
    const { app } = this;
    const { model, search } = app;
    const series = app.series();
    const sums = series.map(weights => sumFunctions(model, weights));
    const { hasCallers } = model.recordings[0];
    /** @type {Column<ProfileFunction>[]} */
    const columns = series.flatMap(({ event, all }, i) => {
      // Parts are shares of their whole, so that they add up.
      const whole = app.parts().length ? series[0].all : all;
      /** @type {Column<ProfileFunction>[]} */
      const own = [];
      if (!(hasCallers && i && event.byCaller))
        own.push(shareColumn("Self", fn => shareOf(sums[i].self[fn.id], whole)));
      if (hasCallers) own.push(shareColumn("Total", fn => shareOf(sums[i].total[fn.id], whole)));
      return series.length > 1 ? own.map(column => ({ ...column, group: event.name })) : own;
    });
    const { event } = series[0];
    const byTotal = event.byCaller && hasCallers;
    if (series.length === 1) {
      columns.push(numberColumn(`Self ${UNITS[event.unit].quantity}`, fn => sums[0].self[fn.id],
                                amount => formatAmount(amount, event)),
                   numberColumn("Samples", fn => sums[0].samples[fn.id], formatCount));
    }
    const rows = model.functions.filter(({ id }) =>
      app.isCode(id) && (!search || search.found[id]) && sums.some(sum => sum.total[id]));
    this.totals = sums[0].total;
    rows.sort((a, b) => this.totals[b.id] - this.totals[a.id]);
    fill(byId("neighbours"), [el("p", { class: "hint" }, "No function matches.")]);
    this.table.show([...columns, ...nameColumns()], rows, byTotal ? 1 : 0, fn => fn.id === app.state.fn);
  }
}

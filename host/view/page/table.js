// A table that sorts by any column, and has one chosen row.

const ROWS_AT_ONCE = 200;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [group] A heading over this and its like neighbours.
 * @property {(row: Row) => number | string} value To sort by.
 * @property {(row: Row) => HTMLElement} cell
 */

/** @template Row */
class SortedTable {
  /**
   * @param {App} app
   * @param {HTMLElement} element
   * @param {(row: Row) => void} onChoose
   * @param {(row: Row) => void} onOpen
   */
  constructor(app, element, onChoose, onOpen) {
    this.app = app;
    this.element = element;
    this.onChoose = onChoose;
    this.onOpen = onOpen;
    /** @type {Column<Row>[]} */
    this.columns = [];
    /** @type {Row[]} */
    this.rows = [];
    this.chosen = 0;
    this.shown = ROWS_AT_ONCE;
    this.body = el("tbody");
    element.onkeydown = event => handleKeys(event, {
      ...listKeys(this.chosen, this.rows.length, index => this.choose(index)),
      Enter: () => event.target === element && this.rows.length > 0 && onOpen(this.rows[this.chosen]),
    });
  }

  /** While there is a search, every row is a match. */
  matchKeys() {
    const step = (/** @type {number} */ by) => () =>
      this.app.search !== null && this.rows.length > 0 &&
      this.choose((this.chosen + by + this.rows.length) % this.rows.length);
    return { n: step(1), p: step(-1) };
  }

  /**
   * @param {Column<Row>[]} columns
   * @param {Row[]} rows
   * @param {number} usual The column to sort by until the user picks one.
   * @param {(row: Row) => boolean} isChosen
   */
  show(columns, rows, usual, isChosen) {
    this.columns = columns;
    this.rows = rows;
    const { sortKey, descending } = this.app.state;
    const picked = columns.find(column => columnKey(column) === sortKey);
    this.sort(picked ?? columns[usual], !picked || descending, isChosen);
  }

  /**
   * @param {Column<Row>} column
   * @param {boolean} descending
   * @param {(row: Row) => boolean} isChosen
   */
  sort(column, descending, isChosen) {
    const sign = descending ? -1 : 1;
    this.rows.sort((a, b) => {
      const x = column.value(a), y = column.value(b);
      return x < y ? -sign : x > y ? sign : 0;
    });
    this.shown = ROWS_AT_ONCE;
    this.body = el("tbody");
    const more = button("more", () => this.choose(this.shown), { class: "more" }, "Show more");
    fill(this.element, [el("table", { role: "grid" }, this.head(column, descending), this.body), more]);
    this.addRows();
    this.fit();
    this.choose(Math.max(0, this.rows.findIndex(isChosen)));
  }

  /** Where the names would be out of sight, each row's figures go under its name. */
  fit() {
    const { element } = this;
    element.classList.remove("stacked");
    element.classList.toggle("stacked", element.scrollWidth > element.clientWidth);
    element.style.setProperty("--head", `${element.querySelector("thead")?.offsetHeight}px`);
  }

  /**
   * @param {Column<Row>} sorted
   * @param {boolean} descending
   */
  head(sorted, descending) {
    const groups = el("tr", { class: "groups" });
    const titles = el("tr");
    this.columns.forEach((column, i) => {
      const isText = this.rows.length > 0 && typeof column.value(this.rows[0]) === "string";
      const key = columnKey(column);
      const sort = () => {
        const isDescending = column === sorted ? !descending : !isText;
        this.app.note({ sortKey: key, descending: isDescending }, "");
        keepingFocus(() => this.sort(column, isDescending, () => false));
      };
      const title = el("th", { class: isText ? "" : "number" },
                       button(`sort-${key}`, sort, column.group ? { "data-group": column.group } : {}, column.title));
      if (column === sorted) title.ariaSort = descending ? "descending" : "ascending";
      titles.append(title);
      if (i && column.group === this.columns[i - 1].group) groups.cells[groups.cells.length - 1].colSpan++;
      else groups.append(el("th", { class: "group" }, column.group ?? ""));
    });
    return this.columns.some(column => column.group) ? el("thead", {}, groups, titles) : el("thead", {}, titles);
  }

  addRows() {
    const { rows, body } = this;
    for (let i = body.childElementCount; i < Math.min(this.shown, rows.length); i++) {
      const line = body.appendChild(el("tr", {}, ...this.columns.map(column => column.cell(rows[i]))));
      line.onclick = () => this.choose(i);
      line.ondblclick = () => this.onOpen(rows[i]);
    }
    /** @type {HTMLElement} */ (this.element.lastElementChild).hidden = this.shown >= rows.length;
  }

  /** @param {number} index */
  choose(index) {
    const { rows, body } = this;
    while (this.shown <= index) this.shown += ROWS_AT_ONCE;
    this.addRows();
    body.children[this.chosen]?.removeAttribute("aria-selected");
    this.chosen = index;
    if (!rows.length) return;
    body.children[index].ariaSelected = "true";
    body.children[index].scrollIntoView({ block: "nearest" });
    this.onChoose(rows[index]);
  }
}

/** @param {{group?: string, title: string}} column */
function columnKey({ group, title }) {
  return group ? `${group} ${title}` : title;
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} value
 * @param {(value: number) => string} format
 * @returns {Column<Row>}
 */
function numberColumn(title, value, format) {
  return { title, value, cell: row => el("td", { class: "number" }, format(value(row))) };
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} value
 * @returns {Column<Row>}
 */
function shareColumn(title, value) {
  const cell = (/** @type {Row} */ row) => el(
    "td", { class: "number bar", style: `--share: ${value(row).toFixed(1)}%` }, formatShare(value(row)));
  return { title, value, cell };
}

/** @returns {Column<{name: string, object: string}>[]} */
function nameColumns() {
  return [
    { title: "Function", value: row => row.name,
      cell: row => el("td", { class: "name", title: row.name }, row.name) },
    { title: "Object", value: row => row.object,
      cell: row => el("td", { class: "name hint", title: row.object }, row.object) },
  ];
}

// Finds a search's matches in the flame graph's tree, however narrow they are.

/**
 * A branch and where it stands, whether it is drawn or not.
 * @typedef {object} Placed
 * @property {Branch} branch
 * @property {?Placed} parent
 * @property {number} depth
 * @property {number} start The period to its left.
 */

/**
 * Widest first, as they are drawn.
 * @param {Placed} parent
 * @returns {Placed[]}
 */
function placeBranches(parent) {
  let end = parent.start;
  return parent.branch.branches().filter(branch => branch.values[0]).sort((a, b) => b.values[0] - a.values[0])
    .map(branch => {
      const start = end;
      end += branch.values[0];
      return { branch, parent, depth: parent.depth + 1, start };
    });
}

/**
 * The functions from the root down to it.
 * @param {Placed} placed
 */
function pathTo(placed) {
  const path = [];
  for (let at = placed; at.parent; at = at.parent) path.push(at.branch.fn);
  return path.reverse();
}

/**
 * Whether it is where a path ends.
 * @param {Placed} placed
 * @param {number[]} path
 */
function isAt(placed, path) {
  if (placed.depth !== path.length) return false;
  for (let at = placed; at.parent; at = at.parent)
    if (at.branch.fn !== path[at.depth - 1]) return false;
  return true;
}

/**
 * The matches at and under a branch, from left to right.
 * @param {Placed} top
 * @param {Search} search
 */
function* matchesUnder(top, search) {
  const due = [top];
  for (let placed = due.pop(); placed; placed = due.pop()) {
    if (search.found[placed.branch.fn]) yield placed;
    if (!placed.branch.leadsTo(search)) continue;
    for (const inner of placeBranches(placed).reverse()) due.push(inner);
  }
}

/**
 * The matches within branches that are too narrow to draw. Those that would cover each other are left
 * out, and of very many only the first in each column.
 * @param {Placed[]} undrawn
 * @param {Search} search
 * @param {(placed: Placed) => number} columnOf
 * @returns {{match: Placed, top: Placed}[]}
 */
function narrowMatches(undrawn, search, columnOf) {
  const columns = new Set(), spots = new Set(), marks = [];
  let budget = 2000;
  for (const top of undrawn) {
    if (budget < 0 && columns.has(columnOf(top))) continue;
    for (const match of matchesUnder(top, search)) {
      const spot = `${columnOf(match)} ${match.depth}`;
      if (!spots.has(spot)) marks.push({ match, top });
      spots.add(spot);
      columns.add(columnOf(top));
      if (--budget < 0) break;
    }
  }
  return marks;
}

// Which functions a search finds, and how many of them a view leaves out.

/** @typedef {{ids: Set<number>, period: number}} Matches The functions, and the samples that have one. */

/**
 * Objects are found only by their whole name: a program's is often part of its functions'.
 * @param {string} typed Text, "a whole name" or /a regular expression/.
 * @returns {(fn: {name: string, object: string, label?: string}) => boolean}
 */
function searchTest(typed) {
  const query = typed.trim(), inside = query.slice(1, -1);
  if (/^".+"$/s.test(query)) return ({ name, object, label }) => [name, `${name} (${object})`, label].includes(inside);
  if (/^\/.+\/$/.test(query)) {
    try {
      const pattern = new RegExp(inside, "i");
      return ({ name }) => pattern.test(name);
    } catch {
      // An unfinished regular expression is searched for as plain text.
    }
  }
  const text = query.toLowerCase();
  return ({ name, object }) => name.toLowerCase().includes(text) || object === query;
}

class Search {
  /**
   * @param {Model} model
   * @param {string} query
   */
  constructor(model, query) {
    const { count, fn, caller } = model.paths;
    const finds = searchTest(query);
    this.model = model;
    /** By function. */
    this.found = model.functions.map(each => each.kind !== Kind.COMMAND && finds(each));
    /** By path, whether there is a match at it or among its callers, */
    this.atOrAbove = new Uint8Array(count);
    /** and at it or among its callees. */
    this.atOrBelow = new Uint8Array(count);
    for (let path = 1; path < count; path++) {
      this.atOrBelow[path] = Number(this.found[fn[path]]);
      this.atOrAbove[path] = this.atOrBelow[path] | this.atOrAbove[caller[path]];
    }
    for (let path = count - 1; path > 0; path--) this.atOrBelow[caller[path]] |= this.atOrBelow[path];
  }

  /**
   * @param {Weights} weights
   * @param {Iterable<number>} [leaves] The sampled paths to look at, if not all.
   * @returns {Matches}
   */
  among({ self }, leaves = self.keys()) {
    const { count, fn, caller } = this.model.paths;
    const seen = new Uint8Array(count);
    const matches = { ids: new Set(), period: 0 };
    for (const leaf of leaves) {
      if (!self[leaf] || !this.atOrAbove[leaf]) continue;
      matches.period += self[leaf];
      for (let path = leaf; this.atOrAbove[path] && !seen[path]; path = caller[path]) {
        seen[path] = 1;
        if (this.found[fn[path]]) matches.ids.add(fn[path]);
      }
    }
    return matches;
  }
}

/**
 * What a part lacks of the whole's matches, or "".
 * @param {Matches} whole
 * @param {Matches} part
 * @param {string} name The part's.
 */
function matchesOutside(whole, part, name) {
  const count = whole.ids.size - part.ids.size;
  if (count) return `${count} outside the ${name}`;
  return part.period < whole.period * (1 - 1e-9) ? `more outside the ${name}` : "";
}

/**
 * @param {Matches} matches
 * @param {(id: number) => unknown} isShown
 * @param {string} text What to say of the others, if there are any.
 */
function matchesLeftOut({ ids }, isShown, text) {
  const count = [...ids].filter(id => !isShown(id)).length;
  return count ? `${count} ${text}` : "";
}

/**
 * The line beside the search box.
 * @param {App} app
 * @param {?View} view If one is drawn.
 */
function describeMatches(app, view) {
  const { search, model, state } = app;
  if (!search) return "";
  const count = search.found.filter(Boolean).length;
  if (!count) return "None found";
  const weights = app.series()[0];
  const chosen = search.among(weights);
  const whole = app.filterName() ? search.among(app.wholeWeights()) : chosen;
  const otherSide = `not in the recording ${state.byBefore ? "before" : "after"}`;
  return [
    `${count} found, in ${formatShare(shareOf(chosen.period, weights.all))} of the total`,
    count > whole.ids.size && `${count - whole.ids.size} ${model.diff ? otherSide : "not in this event"}`,
    matchesOutside(whole, chosen, app.filterName()),
    view && (view.describeHidden ? view.describeHidden(search, chosen) : "this view doesn't show them"),
  ].filter(Boolean).join("; ");
}

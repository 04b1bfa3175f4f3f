// Reads what phost put into the page: gzipped JSON, a NUL, and columns of LEB128 numbers in the
// order of `enum page_column`.
//
// A path is a stack of functions. Paths are numbered depth first, from 0 for the root, so that those
// under a path follow it without a gap. A cell is the samples of one thread and event that share a
// tick of time, a path and an instruction. Each track has a run of cells, in order of time.

/**
 * @typedef {object} ProfileEvent
 * @property {string} name
 * @property {number} group Equal in the members of a group.
 * @property {"count" | "nanoseconds" | "bytes"} unit Of its periods.
 * @property {boolean} lasts A sample covers as much of the timeline as its period.
 * @property {boolean} byCaller Most stacks end in the same function, so only callers tell them apart.
 * @property {number} part Which part of its group's leader it is, from 1; 0 if it is none.
 * @property {boolean} hasAllParts --event has left out no member of its group.
 * @property {number} samples
 *
 * @typedef {{event: number, name: string, tid: number, cellCount: number, firstCell: number}} Track
 * @typedef {{text: string, address?: string, jump?: number, file?: string, line?: number}} Line
 * @typedef {{fn: number, problem: string, firstLine: number, lines: Line[]}} Listing
 *
 * @typedef {object} Recording
 * @property {string[][]} board Names and values,
 * @property {string[][]} recording as are these
 * @property {string[][]} objects and these.
 * @property {boolean} hasCallers
 * @property {string} part Lines that say why it isn't the whole, if it isn't.
 * @property {string} limits
 *
 * @typedef {{samples: number, period: number, share: number}} Side
 * @typedef {{before: Side, after: Side, period_change: number, period_noise: number,
 *            verdict: "grew" | "shrank" | "within noise", regression: boolean}} Judged
 * @typedef {Judged & {name: string, object: string, change: number, noise: number}} Change
 * @typedef {Judged & {name: string, children: boolean, total_change_percent: number,
 *                     functions: Change[]}} ComparedEvent
 *
 * @typedef {object} Diff As `phost diff --json` has it.
 * @property {"time" | "share"} compared_by
 * @property {string} basis
 * @property {"ungated" | "passed" | "slower" | "failed" | "undecided"} outcome
 * @property {string} summary
 * @property {string[]} findings
 * @property {ComparedEvent[]} events
 * @property {{name: string, only_in: string}[]} skipped_events
 *
 * @typedef {object} Content
 * @property {string} firstView
 * @property {[string, string, number, number][]} functions Name, object, kind and naming.
 * @property {number} pathCount
 * @property {ProfileEvent[]} events In a comparison, those before and after by turns.
 * @property {Track[]} tracks
 * @property {number} tickNs
 * @property {number} tickCount
 * @property {Listing[]} listings
 * @property {{count: number, percent: number}} [hotLimits] Which functions got listings, unless they were named.
 * @property {Recording[]} recordings
 * @property {number[][]} [untrimmedTotals] By event and function, where rare paths lost their middle.
 * @property {Diff} [diff]
 * @property {Heap} [heap]
 * @property {ScheduleContent} [schedule]
 *
 * @typedef {Awaited<ReturnType<typeof loadModel>>} Model
 */

/** As `enum function_kind`. */
const Kind = { USER: 0, KERNEL: 1, UNKNOWN: 2, MARK: 3, COMMAND: 4 };
/** As `enum naming`. */
const Naming = { SYMBOL: 0, NO_SYMBOL: 1, NO_CODE: 2 };

/** @param {string} base64 */
async function unpack(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

class ColumnReader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  /** @param {number} count */
  read(count) {
    const column = new Float64Array(count);
    const bytes = this.bytes;
    let at = this.at;
    for (let i = 0; i < count; i++) {
      let value = 0, scale = 1;
      for (; bytes[at] & 0x80; scale *= 0x80) value += (bytes[at++] & 0x7f) * scale;
      column[i] = value + bytes[at++] * scale;
    }
    this.at = at;
    return column;
  }
}

/**
 * A path's rise is how many callers to leave, from the path before it, to reach its own caller.
 * @param {ColumnReader} reader
 * @param {number} count
 */
function readPaths(reader, count) {
  const rises = reader.read(count - 1);
  const fn = new Int32Array(count).fill(-1);
  const caller = new Int32Array(count);
  const end = new Int32Array(count).fill(count);
  fn.set(reader.read(count - 1), 1);
  for (let path = 1; path < count; path++) {
    let above = path - 1;
    for (let rise = rises[path - 1]; rise; rise--) {
      end[above] = path;
      above = caller[above];
    }
    caller[path] = above;
  }
  return { count, fn, caller, end };
}

/**
 * Ticks are stored as steps, and so are the paths within a tick.
 * @param {ColumnReader} reader
 * @param {Track[]} tracks
 */
function readCells(reader, tracks) {
  let count = 0;
  for (const track of tracks) {
    track.firstCell = count;
    count += track.cellCount;
  }
  const tick = new Int32Array(reader.read(count));
  const path = new Int32Array(reader.read(count));
  const line = new Int32Array(reader.read(count));
  const samples = reader.read(count);
  const period = reader.read(count);
  for (const { firstCell, cellCount } of tracks) {
    for (let i = firstCell + 1; i < firstCell + cellCount; i++) {
      if (!tick[i]) path[i] += path[i - 1];
      tick[i] += tick[i - 1];
    }
  }
  // Some recorders give every sample the period 0.
  return { tick, path, line, samples, period: period.some(Boolean) ? period : samples };
}

/**
 * Numbers the second and later uses of a name.
 * @param {string[]} names
 */
function distinctLabels(names) {
  const uses = new Map();
  return names.map(name => {
    uses.set(name, (uses.get(name) ?? 0) + 1);
    return uses.get(name) > 1 ? `${name} #${uses.get(name)}` : name;
  });
}

/**
 * A function's label is its name, and as much more as tells it from every other.
 * @param {Content["functions"]} rows
 */
function readFunctions(rows) {
  const uses = new Map();
  for (const [name, , kind] of rows)
    if (kind !== Kind.COMMAND) uses.set(name, (uses.get(name) ?? 0) + 1);
  const labels = distinctLabels(rows.map(([name, object, kind]) =>
    kind === Kind.COMMAND ? `${name} (command)` : uses.get(name) > 1 ? `${name} (${object})` : name));
  return rows.map(([name, object, kind, naming], id) => ({ id, name, object, kind, naming, label: labels[id] }));
}

/** @param {string} base64 */
async function loadModel(base64) {
  const bytes = await unpack(base64);
  const jsonEnd = bytes.indexOf(0);
  /** @type {Content} */
  const content = JSON.parse(new TextDecoder().decode(bytes.subarray(0, jsonEnd)));
  const reader = new ColumnReader(bytes.subarray(jsonEnd + 1));
  return {
    ...content,
    functions: readFunctions(content.functions),
    paths: readPaths(reader, content.pathCount),
    cells: readCells(reader, content.tracks),
    schedule: content.schedule && new Schedule(content.schedule, reader),
    lineCount: content.listings.reduce((sum, listing) => sum + listing.lines.length, 1),
  };
}

// The ways to colour the fleet map. The categories are Okabe and Ito's colours, and the scale rises in lightness alone.
import { number, percent, share, sum } from "../format.js";

/**
 * @typedef {object} Coloring
 * @property {(cell: API.FleetCell) => string} paint Returns a cell's background.
 * @property {{label: string, color: string, note?: string}[]} legend
 */

const palette = [1, 2, 3, 4, 7, 5, 6].map((n) => `var(--category-${n})`);
const scale = [1, 2, 3, 4, 5].map((n) => `var(--scale-${n})`);
const none = "var(--vacant)";

/** @type {Record<string, string>} */
const stateColors = {
  ready: "var(--calm)",
  switching: "var(--category-1)",
  cordoned: "var(--category-6)",
  draining: "var(--category-2)",
  failed: "var(--category-4)",
  down: "var(--alarm)",
};

/** @param {[string, number][]} parts Each is a colour and its weight. They stack from the bottom. */
function stacked(parts) {
  const present = parts.filter(([, weight]) => weight > 0);
  if (present.length < 2) return present[0]?.[0] ?? none;

  const whole = sum(present, ([, weight]) => weight);
  let reached = 0;
  const stops = present.map(([color, weight]) => `${color} ${percent(reached / whole)} ${percent((reached += weight) / whole)}`);
  return `linear-gradient(0deg, ${stops.join(", ")})`;
}

/**
 * The largest get the colours, in the order of their names, so that they keep them as their sizes change.
 * @param {API.FleetCell} total
 * @param {(cell: API.FleetCell) => Record<string, number> | undefined} countsOf
 * @param {string} restLabel
 * @returns {Coloring}
 */
function byCategory(total, countsOf, restLabel) {
  const totals = countsOf(total) ?? {};
  const names = Object.keys(totals).sort((a, b) => totals[b] - totals[a]).slice(0, palette.length).sort();

  /** @type {(cell: API.FleetCell) => [string, number][]} */
  const partsOf = (cell) => {
    const counts = new Map(Object.entries(countsOf(cell) ?? {}));
    const [all, named] = [sum([...counts.values()], Number), sum(names, (name) => counts.get(name) ?? 0)];
    const own = names.map((name, i) => /** @type {[string, number]} */ ([palette[i], counts.get(name) ?? 0]));
    return [...own, ["var(--others)", all - named], [none, cell.machines - all]];
  };

  const labels = [...names, "others", restLabel];
  const legend = partsOf(total).flatMap(([color, machines], i) => (machines ? [{ label: labels[i], color, note: number(machines) }] : []));
  return { paint: (cell) => stacked(partsOf(cell)), legend };
}

/**
 * @param {API.FleetCell} total
 * @returns {Coloring}
 */
function byHealth(total) {
  const states = Object.keys(stateColors);

  // One machine in trouble among hundreds must still show.
  /** @type {(cell: API.FleetCell, state: string) => number} */
  const weight = (cell, state) => (cell.states[state] ? Math.max(cell.states[state], cell.machines / 2) : 0);
  return {
    paint: (cell) => stacked(states.map((state) => [stateColors[state], weight(cell, state)])),
    legend: states.map((state) => ({ label: state, color: stateColors[state], note: number(total.states[state] ?? 0) })),
  };
}

/**
 * @param {(cell: API.FleetCell) => number} shareOf
 * @returns {Coloring}
 */
function byShare(shareOf) {
  return {
    paint: (cell) => (shareOf(cell) > 0 ? scale[Math.min(scale.length - 1, Math.floor(scale.length * shareOf(cell)))] : none),
    legend: [
      { label: "none", color: none },
      ...scale.map((color, i) => ({ label: i + 1 < scale.length ? `under ${percent((i + 1) / scale.length)}` : "more", color })),
    ],
  };
}

/** @param {API.FleetCell} cell The share that is reserved of the resource of which least is left. */
function reservedShare({ reserved, capacity }) {
  return Math.max(share(reserved.cpu, capacity.cpu), share(reserved.memory, capacity.memory), share(reserved.gpu ?? 0, capacity.gpu ?? 0));
}

/** @type {Record<string, {label: string, about: string, of: (total: API.FleetCell) => Coloring}>} */
export const colorings = {
  entitlement: { label: "Entitlement", about: "Who holds the machines", of: (total) => byCategory(total, (cell) => cell.entitlements, "free") },
  profile: { label: "Profile", about: "The machines' host profiles", of: (total) => byCategory(total, (cell) => cell.profiles, "no profile") },
  health: { label: "Health", about: "The machines' states; a rare one is drawn larger than its share", of: byHealth },
  use: { label: "Use", about: "What tasks reserve of the scarcest of CPU, memory and GPU", of: () => byShare(reservedShare) },
  power: {
    label: "Power",
    about: "Estimated draw, as a share of the machines' peak",
    of: () => byShare((cell) => share(cell.power_reserved, cell.power_peak)),
  },
};

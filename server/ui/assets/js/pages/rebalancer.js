import { count, number } from "../format.js";
import { html } from "../html.js";
import { useLive } from "../live.js";
import { ChoiceFilter } from "../parts/filter.js";
import { Card, Empty, Heading, loaded, Notices, Tile } from "../parts/layout.js";
import { badge, entitlementLink, machineLink, taskLink } from "../parts/status.js";
import { table } from "../parts/table.js";
import { parameter } from "../router.js";

/** A plan is made anew for each request. */
const planEveryMs = 15000;
const mostListed = 100;

/** @type {Record<string, string>} */
const goals = {
  room: "make room for a task that waits",
  cpu: "cool a hot spot of CPU",
  power: "cool a hot spot of power",
  network: "cool a hot spot of the network",
  spread: "restore spread",
  interference: "leave a bad neighbour",
  empty: "empty a machine",
};

/** @type {Record<string, string>} */
const modes = {
  off: 'The rebalancer is off for this entitlement. Set `rebalance = "act"` in it to have such plans carried out.',
  suggest: 'The rebalancer only suggests. Set `rebalance = "act"` in the entitlement to have such plans carried out.',
};

export function Rebalancer() {
  /** @type {import("../live.js").Live<API.EntitlementSummary[]>} */
  const entitlements = useLive("/v1/entitlements?limit=10000", { everyMs: 60000 });
  const owners = entitlements.data?.filter(({ parent }) => !parent) ?? [];
  const name = parameter("entitlement") || (owners.find(({ held }) => held.machines) ?? owners[0])?.name;

  return html`
    <${Heading} title="Rebalancer" about="What it would do now to improve an entitlement">
      <${ChoiceFilter} name="entitlement" label="Entitlement" value=${name} options=${owners.map((owner) => [owner.name, owner.name])} />
    <//>
    ${loaded(entitlements, () => name && html`<${Plan} name=${name} />`)}
  `;
}

/** @param {{name: string}} props */
function Plan({ name }) {
  /** @type {import("../live.js").Live<API.RebalancePlan>} */
  const live = useLive(`/v1/entitlements/${encodeURIComponent(name)}/rebalance`, { everyMs: planEveryMs });

  return loaded(live, ({ mode, gain, moves, move_count, swaps, cut }) => html`
    <${Notices} tone="info" texts=${[modes[mode], cut && "The search ran out of time, so later plans will find more."]} />
    <div class="tiles">
      <${Tile} label="Machines freed" value=${number(gain.machines_freed)} />
      <${Tile} label="Waiting tasks housed" value=${number(gain.tasks_housed)} />
      <${Tile} label="Hot spots cooled" value=${number(gain.hot_spots_cooled)} />
      <${Tile} label="Jobs better spread" value=${number(gain.jobs_spread)} />
      ${gain.tasks_parted > 0 && html`<${Tile} label="Tasks parted" value=${number(gain.tasks_parted)} />`}
    </div>
    <${Card} title=${count(move_count, "move")} aside=${html`${move_count > mostListed && `the first ${mostListed}`}${badge(mode)}`}>
      ${table(moves.slice(0, mostListed), [
        ["Task", taskLink],
        ["From", (move) => machineLink(move.from)],
        ["To", (move) => machineLink(move.to)],
        ["In order to", (move) => goals[move.goal] ?? move.goal, "wide"],
      ], html`<${Empty} title="No move would gain more than it costs" />`)}
    <//>
    ${swaps.length > 0 && html`<${Card} title="Swaps of machines">${table(swaps, [
      ["Gives", (swap) => machineLink(swap.gives)],
      ["Gets", (swap) => machineLink(swap.gets)],
      ["With", (swap) => entitlementLink(swap.partner) ?? "the pool"],
      ["Restarts", (swap) => number(swap.restarts), "figure wide"],
      ["In order to", (swap) => goals[swap.goal] ?? swap.goal, "wide"],
    ])}<//>`}
  `);
}

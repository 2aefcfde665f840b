import { cores, count, measures, number, percent, share, sum, watts } from "../format.js";
import { html } from "../html.js";
import { useLive } from "../live.js";
import { Allotment, AllotmentLegend } from "../parts/allotment.js";
import { EventList } from "../parts/event_list.js";
import { NoJobs, NoMachines } from "../parts/first_step.js";
import { Card, Heading, loaded, Tile } from "../parts/layout.js";
import { to } from "../router.js";
import { seesCluster } from "../session.js";
import { Attention } from "./attention.js";
import { entitlementTable } from "./entitlements.js";

const largestShown = 8;

export function Overview() {
  /** @type {import("../live.js").Live<API.FleetMap>} */
  const fleet = useLive("/v1/fleet?cells=1");
  /** @type {import("../live.js").Live<API.EntitlementSummary[]>} */
  const entitlements = useLive("/v1/entitlements?limit=10000");

  // A parent's figures include its children's.
  const names = new Set(entitlements.data?.map(({ name }) => name));
  const owners = entitlements.data?.filter(({ parent }) => !names.has(parent ?? ""));
  const total = fleet.data?.total;

  return html`
    <${Heading} title="Overview" />
    ${total && owners && html`<${Totals} total=${total} owners=${owners} />`}
    ${total && owners && html`<${FirstStep} total=${total} owners=${owners} />`}
    <div class="columns">
      <${Card} title="Needs attention">${total && owners && html`<${Attention} total=${total} owners=${owners} />`}<//>
      <${Card} title="Capacity">${loaded(fleet, (map) => html`<${Capacity} total=${map.total} owners=${owners ?? []} />`)}<//>
    </div>
    <${Card} title="Largest entitlements" aside=${html`<a href=${to(["entitlements"])}>All entitlements</a>`}>
      ${loaded(entitlements, () => entitlementTable(owners?.toSorted((a, b) => b.held.cpu - a.held.cpu).slice(0, largestShown) ?? []))}
    <//>
    <${Card} title="Latest events" aside=${html`<a href=${to(["events"])}>All events</a>`}><${EventList} most=${8} /><//>
  `;
}

/** @typedef {{total: API.FleetCell, owners: API.EntitlementSummary[]}} Figures */

/** @param {Figures} props */
function Totals({ total, owners }) {
  const unready = total.machines - (total.states.ready ?? 0);
  const waiting = sum(owners, (owner) => owner.waiting.tasks);
  // A child's tasks are on machines that its token cannot see.
  const tasks = seesCluster() ? total.tasks : sum(owners, (owner) => owner.used.tasks);

  return html`
    <div class="tiles">
      <${Tile} label="Machines" value=${number(total.machines)} note="${number(unready)} not ready" href=${to(["machines"])} />
      <${Tile} label="Tasks" value=${number(tasks)} href=${to(["jobs"])}
        note="in ${count(sum(owners, (owner) => owner.jobs), "job")}, ${number(waiting)} waiting" />
      <${Tile} label="CPU reserved" value=${percent(share(total.reserved.cpu, total.capacity.cpu))} note="of ${cores(total.capacity.cpu)}"
        href=${to(["fleet"], { color: "use" })} />
      <${Tile} label="Power, estimated" value=${watts(total.power_reserved)} note="of a peak of ${watts(total.power_peak)}"
        href=${to(["fleet"], { color: "power" })} />
    </div>
  `;
}

/** @param {Figures} props */
function FirstStep({ total, owners }) {
  if (total.machines === 0 && seesCluster()) return html`<${Card}><${NoMachines} /><//>`;
  return sum(owners, (owner) => owner.jobs) === 0 && html`<${Card}><${NoJobs} /><//>`;
}

/**
 * Quotas come in different units, so each counts as its share of the fleet in the units that it does not name.
 * @param {API.EntitlementSummary} owner
 * @param {Record<string, number>} fleet
 * @param {(typeof measures)[number]["key"]} unit
 */
function promisedTo({ promised, held }, fleet, unit) {
  /** @type {Record<string, number>} */
  const whole = { ...fleet, rru: fleet.machines * (share(held.rru, held.machines) || 1) };
  const shareOf = (/** @type {API.Quota} */ quota) => Math.max(...measures.map(({ key }) => share(quota[key] ?? 0, whole[key])));
  return sum(promised, (quota) => quota[unit] ?? shareOf(quota) * fleet[unit]);
}

/** @param {Figures} props */
function Capacity({ total: { capacity, machines, power_peak }, owners }) {
  /** @type {Record<string, number>} */
  const fleet = { machines, cpu: capacity.cpu, memory: capacity.memory, gpu: capacity.gpu ?? 0, power: power_peak };

  const bars = measures.map(({ key, label, show }) => {
    if (key === "rru" || key === "power" || (key === "gpu" && !fleet.gpu)) return null;
    const promised = sum(owners, (owner) => promisedTo(owner, fleet, key));
    const exact = owners.every((owner) => owner.promised.every((quota) => key in quota));
    const held = sum(owners, (owner) => owner.held[key] + owner.loans[key]);
    const used = key === "machines" ? undefined : sum(owners, (owner) => owner.used[key]);

    return html`<${Allotment} title=${label} note=${show(fleet[key])} of=${fleet[key]} used=${used} held=${held}
      promised=${promised || undefined} rough=${!exact} show=${show} />`;
  });
  return html`${bars}<${AllotmentLegend} />`;
}

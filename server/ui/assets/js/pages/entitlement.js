import { cores, count, measures, number } from "../format.js";
import { html } from "../html.js";
import { clock, useLive } from "../live.js";
import { Allotment, AllotmentLegend } from "../parts/allotment.js";
import { Card, Empty, Facts, Heading, loaded, Notice, Notices, Tile } from "../parts/layout.js";
import { Plot } from "../parts/plot.js";
import { badge, domainLink, entitlementLink, profileLink } from "../parts/status.js";
import { table } from "../parts/table.js";
import { to } from "../router.js";
import { seesCluster } from "../session.js";

/** @param {{path: string[]}} props */
export function Entitlement({ path: [name] }) {
  /** @type {import("../live.js").Live<API.EntitlementStatus>} */
  const live = useLive(`/v1/entitlements/${name}`);

  return html`
    <${Heading} title=${name} parents=${[["Entitlements", to(["entitlements"])]]} status=${live.data?.short && badge("short", "short of its promise")} />
    ${loaded(live, (status) => html`
      <${Notices} texts=${status.warnings} />
      ${status.migration?.to && html`<${Notice}>It is moving to shard ${status.migration.to}.<//>`}
      <${Totals} status=${status} />
      <div class="columns">
        <${Card} title="Quota against use"><${Quotas} quotas=${status.quotas} child=${Boolean(status.parent)} /><//>
        <${Card} title="Machines over time" aside="as this server has seen them">
          ${status.parent ? html`<${Empty} title="It holds no machines">Its tasks run on those of ${entitlementLink(status.parent)}.<//>` : html`<${History} name=${name} />`}
        <//>
      </div>
      <div class="columns">
        <${Card} title="If a fault domain is lost" aside=${status.spec.buffer && `buffer: ${status.spec.buffer}`}>${lossTable(status.losses)}<//>
        <${Card} title="Terms"><${Terms} status=${status} /><//>
      </div>
    `)}
  `;
}

/** @param {{status: API.EntitlementStatus}} props */
function Totals({ status }) {
  const { name, parent, held, loans, used, borrowed, waiting, incoming, outgoing, jobs, offered, reclaimed } = status;

  return html`
    <div class="tiles">
      ${parent ? html`<${Tile} label="Tasks beyond the quota" value=${number(borrowed.tasks)} note="for ${cores(borrowed.cpu)}" />` : html`
        <${Tile} label="Machines held" value=${number(held.machines)} note="${incoming} coming, ${outgoing} leaving"
          href=${to(["machines"], { entitlement: name })} />
        <${Tile} label="Machines on loan" value=${number(loans.machines)} note="${count(borrowed.tasks, "task")} beyond the quota" />
      `}
      <${Tile} label="Tasks" value=${number(used.tasks)} note="in ${count(jobs, "job")}" href=${to(["jobs"], { entitlement: name })} />
      <${Tile} label="Tasks waiting" value=${number(waiting.tasks)} note="for ${cores(waiting.cpu)}" />
      ${(status.spec.reclaim || reclaimed) && html`
        <${Tile} label="Opportunistic tasks" value=${number(reclaimed?.tasks ?? 0)}
          note="for ${cores(reclaimed?.cpu ?? 0)}${parent ? "" : `, of ${cores(offered?.cpu ?? 0)} offered`}" />
      `}
    </div>
  `;
}

/** @param {{quotas: API.QuotaStatus[], child: boolean}} props */
function Quotas({ quotas, child }) {
  if (!quotas.length) {
    return html`<${Empty} title="It has no quota" command="twine entitlement apply FILE">It is promised nothing until it has a quota block.<//>`;
  }

  // Tasks use no whole machines, so a quota of those also shows the CPU that they have.
  const bars = quotas.map(({ promised, held, used }) => measures
    .filter(({ key }) => key in promised || (key === "cpu" && ("machines" in promised || "rru" in promised)))
    .map(({ key, label, show }) => html`
      <${Allotment} title=${[promised.region ?? "Any region", promised.type].filter(Boolean).join(", ")} note=${label} show=${show}
        used=${key === "machines" || key === "rru" ? undefined : used[key]} held=${child ? undefined : held[key]}
        promised=${promised[key]} />
    `));
  return html`${bars}<${AllotmentLegend} />`;
}

/** @param {{name: string}} props */
function History({ name }) {
  /** @type {import("../live.js").Live<API.EntitlementHistory>} */
  const history = useLive(`/v1/entitlements/${name}/history`);
  const now = clock.use();

  return loaded(history, ({ samples }) => {
    const series = [
      { label: "Held", color: "var(--category-1)", points: samples.map(({ time, held }) => [Date.parse(time), held]) },
      { label: "On loan", color: "var(--category-2)", points: samples.map(({ time, loans }) => [Date.parse(time), loans]) },
    ];
    return html`<${Plot} steps series=${series} from=${Math.min(Date.parse(samples[0].time), now - 60000)} until=${now} />`;
  });
}

/** @param {API.DomainLoss[]} losses */
function lossTable(losses) {
  return table(losses, [
    ["Domain", (loss) => html`${domainLink(loss.domain)} <small>${loss.level}</small>`],
    ["Machines", (loss) => number(loss.machines), "figure"],
    ["Tasks", (loss) => number(loss.tasks), "figure wide"],
    ["The promise", (loss) => (loss.shortfall ? html`${badge("short", "falls short")} of ${loss.shortfall}` : badge("ok", "is kept")), "text"],
  ], html`<${Empty} title="It has nothing to lose yet" />`);
}

/** @param {{status: API.EntitlementStatus}} props */
function Terms({ status: { name, spec, shard, children } }) {
  const rebalance = spec.rebalance ?? "off";

  return html`<${Facts} rows=${[
    ["Parent", entitlementLink(spec.parent)],
    ["Children", children.length > 0 && html`<div class="row">${children.map(entitlementLink)}</div>`],
    ["Shard", shard],
    ["Datacenters", spec.datacenters?.join(", ") ?? "any"],
    ["Host profile", seesCluster() ? profileLink(spec.profile) : spec.profile],
    ["Placement policy", spec.policy],
    ["Rebalancer", seesCluster() ? html`<a href=${to(["rebalancer"], { entitlement: spec.parent ?? name })}>${rebalance}</a>` : rebalance],
    ["Highest priority", spec.max_priority],
    ["Longest hold", spec.max_delay],
    ["Recall deadline", spec.recall_deadline],
    ["Idle timeout", spec.idle_timeout],
    ["Spare machines", spec.spare_machines],
    ["Host access", spec.allow?.join(", ") || "none"],
  ]} />`;
}

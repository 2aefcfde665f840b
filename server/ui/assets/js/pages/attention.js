// What needs attention now: what the cluster's checkup finds, and what is not settled but has not lasted long enough for that.
import { count, number } from "../format.js";
import { html } from "../html.js";
import { useLive } from "../live.js";
import { Empty, loaded, Prose } from "../parts/layout.js";
import { badge, domainLink, entitlementLink, jobLink, machineLink, profileLink, when } from "../parts/status.js";
import { to } from "../router.js";
import { seesCluster } from "../session.js";

/**
 * @import { Live } from "../live.js"
 * @import { Content } from "../html.js"
 * @typedef {import("./overview.js").Figures} Figures
 */

const mostShown = 4;
const mostCounted = 100;

/** @type {Record<string, (name: string) => Content>} */
const links = {
  machine: machineLink,
  entitlement: entitlementLink,
  profile: profileLink,
  power_domain: domainLink,
  job: (id) => jobLink({ entitlement: id.split("/")[0], name: id.split("/")[1] }),
};

/** @param {Figures} props */
export function Attention({ total, owners }) {
  const cluster = seesCluster();
  /** @type {Live<API.Checkup>} */
  const checkup = useLive(cluster ? "/v1/operator/check" : null);
  /** @type {Live<API.JobSummary[]>} */
  const jobs = useLive(cluster ? null : "/v1/jobs?limit=10000");
  /** @type {Live<API.WaitingOperation[]>} */
  const operations = useLive(`/v1/operations?limit=${mostCounted}`);
  /** @type {Live<API.Window[]>} */
  const windows = useLive(cluster ? "/v1/maintenance" : null);

  const unsettled = [...ofWork(owners, operations.data ?? []), ...ofMachines(total, windows.data ?? [])];

  /** @param {API.Finding[]} findings */
  function draw(findings) {
    if (!findings.length && !unsettled.length) return html`<${Empty} title="Nothing needs attention">${badge("ok", "all is well")}<//>`;
    return [...findings.map((finding) => html`<${Finding} finding=${finding} />`), ...unsettled];
  }

  // The checkup is about the whole cluster, so a token with a scope gets a look at its jobs in its place.
  return cluster ? loaded(checkup, ({ findings }) => draw(findings)) : loaded(jobs, (all) => draw(troubledJobs(all)));
}

/**
 * @param {Content} mark
 * @param {string} href
 * @param {Content} text
 */
function line(mark, href, text) {
  return html`<article class="finding"><div class="row">${mark}<a href=${href}>${text}</a></div></article>`;
}

/**
 * @param {API.EntitlementSummary[]} owners
 * @param {API.WaitingOperation[]} operations
 */
function ofWork(owners, operations) {
  const lines = owners.filter(({ waiting }) => waiting.tasks).slice(0, mostShown).map(({ name, waiting }) =>
    line(badge("pending"), to(["jobs"], { entitlement: name }), `${name} has ${count(waiting.tasks, "task")} waiting to start`));

  const held = operations.filter(({ controller }) => controller).length;
  const atLeast = operations.length === mostCounted ? "at least " : "";
  return held ? [...lines, line(badge("paused", "held"), to(["control"]), `Controllers hold ${atLeast}${count(held, "stop")}`)] : lines;
}

/**
 * @param {API.FleetCell} total
 * @param {API.Window[]} windows
 */
function ofMachines(total, windows) {
  const lines = Object.entries(total.states).filter(([state]) => state !== "ready").map(([state, machines]) =>
    line(badge(state), to(["machines"], { state }), `${number(machines)} of ${count(total.machines, "machine")}`));

  const open = windows.filter(({ state }) => state !== "complete" && state !== "cancelled");
  const next = open.toSorted((a, b) => Date.parse(a.start) - Date.parse(b.start))[0];
  const text = next && html`Maintenance on ${count(next.machines, "machine")}, ${when(next.start)}`;
  return next ? [...lines, line(badge(next.state), to(["control"]), text)] : lines;
}

/** @param {API.JobSummary} job */
function troubleOf(job) {
  if (job.rollout.state === "halted") return "its rollout has halted";
  if (job.state === "failed") return "it has failed";
  const lacking = job.type !== "batch" && ["running", "pending"].includes(job.state) ? job.count - job.healthy : 0;
  return lacking > 0 ? `${count(lacking, "task")} not healthy` : "";
}

/**
 * @param {API.JobSummary[]} jobs
 * @returns {API.Finding[]}
 */
function troubledJobs(jobs) {
  const subjects = jobs.filter(troubleOf).map((job) => ({ kind: "job", name: `${job.entitlement}/${job.name}`, detail: troubleOf(job) }));
  const finding = { type: "jobs", severity: "warning", message: "Jobs are not as they should be", advice: "", count: subjects.length, subjects };
  return subjects.length ? [finding] : [];
}

/** @param {{finding: API.Finding}} props */
function Finding({ finding }) {
  const shown = finding.subjects.slice(0, mostShown);

  return html`
    <article class="finding">
      <div class="row">${badge(finding.severity)}<strong><${Prose} text=${finding.message} /></strong></div>
      <ul>
        ${shown.map(({ kind, name, detail }) => html`<li>${links[kind]?.(name) ?? name}${detail && html`: <${Prose} text=${detail} />`}</li>`)}
        ${finding.count > shown.length && shown.length > 0 && html`<li class="muted">and ${finding.count - shown.length} more</li>`}
      </ul>
      <p class="muted"><${Prose} text=${finding.advice} /></p>
    </article>
  `;
}

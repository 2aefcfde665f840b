// A job's rollout, its tasks, and why some wait.
import { jobPath } from "../api.js";
import { bytes, cores, count, dateTime, number, span } from "../format.js";
import { html } from "../html.js";
import { useLive } from "../live.js";
import { Card, Empty, Facts, loaded, Notice, Notices, Prose } from "../parts/layout.js";
import { gauge, Legend, Meter } from "../parts/meter.js";
import { badge, rolloutBadge, when } from "../parts/status.js";
import { table } from "../parts/table.js";
import { to } from "../router.js";
import { Tasks } from "./job_tasks.js";
import { Traits } from "./job_traits.js";

/** @import { JobProps } from "./job.js" */

/** @param {JobProps} props */
export function Summary({ job, live }) {
  const { reverted, move } = job;

  return html`
    <${Notices} tone="bad" texts=${[
      job.rollout.state === "halted" && `The rollout has halted: ${job.rollout.reason}`,
      reverted && `Version ${reverted.from} failed, and the job went back to version ${reverted.to}: ${reverted.reason}`,
    ]} />
    ${job.blocked_by && html`
      <${Notice} tone="warn">
        <a href=${to(["control"], { entitlement: job.entitlement })}>A stop waits</a>: <${Prose} text=${job.blocked_by} />
      <//>
    `}
    <${Notices} texts=${[job.template_problem]} />
    <${Notices} tone="info" texts=${[
      job.awaiting && `The rollout waits for ${job.awaiting}`,
      job.stops_first && `Tasks stop before their replacements start, since ${job.stops_first}`,
      move && `It is moving from ${move.from} to ${move.to}: ${move.moved} of ${move.count} tasks have.`,
    ]} />
    <div class="columns">
      <${Rollout} job=${job} />
      <${Card} title="Spec"><${Spec} job=${job} /><//>
    </div>
    ${job.waiting && html`<${Waiting} job=${job} />`}
    ${job.traits && html`<${Traits} traits=${job.traits} />`}
    <${Tasks} job=${job} live=${live} />
    ${job.schedule && html`<${Launches} schedule=${job.schedule} />`}
  `;
}

/** @param {{job: API.JobStatus}} props */
function Rollout({ job }) {
  const batch = job.type === "batch";
  const older = Math.max(0, job.placed + job.succeeded + job.failed - job.updated);
  const succeeded = { label: "Succeeded", value: job.succeeded, color: "var(--good-fill)" };
  const active = batch
    ? [succeeded, { label: "Running", value: job.placed, color: "var(--info-fill)" }]
    : [
      { label: "Healthy", value: job.healthy, color: "var(--good-fill)" },
      { label: "Not healthy", value: Math.max(0, job.placed - job.healthy), color: "var(--warn-fill)" },
    ];

  const updated = [
    { label: `On version ${job.version}`, value: job.updated, color: "var(--used)" },
    { label: "Not yet", value: older, color: "var(--others)" },
  ];
  const health = [
    ...active,
    { label: "Failed", value: job.failed, color: "var(--bad-fill)" },
    { label: "Pending", value: job.pending, color: "var(--vacant)" },
  ];

  // A job that is stopped, or between launches, has no task to update.
  const idle = ["scheduled", "stopping", "stopped"].includes(job.state);
  const bars = [...(idle ? [] : [{ title: "Updated", parts: updated }]), { title: batch ? "Done" : "Health", parts: health }];

  return html`
    <${Card} title="Rollout" aside=${html`<span>began ${when(job.rollout.started_at)}</span>${rolloutBadge(job.rollout)}`}>
      ${bars.map(({ title, parts }) => html`
        <div class="measure">
          <div><strong>${title}</strong><span>${number(parts[0].value)} of ${count(job.count, "task")}</span></div>
          <${Meter} parts=${parts} of=${job.count} />
          <${Legend} entries=${parts.filter(({ value }) => value).map((part) => ({ ...part, note: number(part.value) }))} />
        </div>
      `)}
    <//>
  `;
}

/** @param {{job: API.JobStatus}} props */
function Spec({ job: { spec, type, schedule, lowered_priority } }) {
  const { cpu = 0, memory = 0, gpu } = spec.resources ?? {};
  const control = spec.task_control;

  return html`<${Facts} rows=${[
    ["Type", `${spec.opportunistic ? "opportunistic " : ""}${type}, priority ${lowered_priority ?? spec.priority}`],
    ["Image", spec.image && html`<code>${spec.image}</code>`],
    ["Command", spec.command && html`<code class="clipped">${spec.command.join(" ")}</code>`],
    ["Each task", [cores(cpu), bytes(memory), gpu && count(gpu, "GPU")].filter(Boolean).join(", ")],
    ["Cores", spec.resources?.exclusive && "exclusive"],
    ["May be down", spec.disruption?.max_unavailable],
    ["Controller", control && (control.url ?? (control.job ? `job ${control.job}` : "a command"))],
    ["Scheduler", spec.scheduler && html`<a href=${to(["schedulers"], { entitlement: spec.entitlement })}>${spec.scheduler.name}</a>`],
    ["Schedule", spec.schedule && html`<code>${spec.schedule.cron}</code> ${spec.schedule.time_zone}`],
    ["Next launch", when(schedule?.next_tick)],
  ]} />`;
}

/** @param {{schedule: API.ScheduleStatus}} props */
function Launches({ schedule: { launches, last_success_at } }) {
  return html`
    <${Card} title="Launches" aside=${last_success_at && html`<span>last success ${when(last_success_at)}</span>`}>
      ${table(launches, [
        ["Due", ({ tick, manual }) => html`${dateTime(tick)}${manual && html` <small>by hand</small>`}`],
        ["State", ({ state }) => badge(state)],
        ["Took", ({ started_at: from, ended_at: until }) => from && until && span(Date.parse(until) - Date.parse(from)), "wide"],
        ["", ({ reason }) => reason, "text"],
      ], html`<${Empty} title="It has not been launched yet" />`)}
    <//>
  `;
}

/** @param {{job: API.JobStatus}} props */
function Waiting({ job }) {
  /** @type {import("../live.js").Live<API.JobExplanation>} */
  const explanation = useLive(`${jobPath(job)}/explain`);

  return html`
    <${Card} title="Why tasks wait">
      ${loaded(explanation, ({ survey, remedies = [] }) => html`
        <${Notices} texts=${[job.waiting !== survey.obstacles.map(({ reason }) => reason).join("; ") && job.waiting]} />
        ${table(survey.obstacles, [
          ["Machines ruled out", ({ machines }) => gauge(machines, survey.machines, `${number(machines)} of ${number(survey.machines)}`), "wide"],
          ["Because", ({ reason, remedy }) => html`${reason}${remedy && html`<p class="muted"><${Prose} text=${remedy} /></p>`}`, "text"],
        ])}
        <${Notices} tone="info" texts=${remedies.filter((remedy) => !survey.obstacles.some((obstacle) => obstacle.remedy === remedy))} />
      `)}
    <//>
  `;
}

// What can be done to a job from its pages.
import { jobPath, post } from "../api.js";
import { count } from "../format.js";
import { html } from "../html.js";
import { Action } from "../parts/action.js";
import { jobLink } from "../parts/status.js";
import { to } from "../router.js";
import { may } from "../session.js";

/** @typedef {{entitlement: string, name: string}} JobID */

/**
 * @param {JobID} job
 * @param {string} verb
 * @param {object} body
 * @param {string} done
 */
async function change(job, verb, body, done) {
  /** @type {API.JobChange} */
  const { outcome, warnings = [] } = await post(`${jobPath(job)}/${verb}`, body);
  return [outcome === "unchanged" ? "Nothing has changed." : done, ...warnings].join(" ");
}

/** @param {{job: API.JobStatus}} props */
export function JobActions({ job }) {
  const { name, entitlement, version } = job;

  /** @param {FormData} form */
  function scale(form) {
    const size = Number(form.get("count"));
    return change(job, "scale", { count: size }, `${name} is to have ${count(size, "task")}.`);
  }

  if (job.parent) return html`<span class="muted">Made and changed by ${jobLink({ entitlement, name: job.parent })}</span>`;

  return html`
    ${job.rollout.awaits_promotion && html`
      <${Action} label="Promote" role="deployer" primary title="Promote version ${version} of ${name}?"
        body=${html`<p>It goes on from the canaries to all the tasks.</p>`}
        run=${() => change(job, "promote", { version }, `Version ${version} is rolling out.`)} />
    `}
    <a class="button" href=${to(["fleet"], { job: `${entitlement}/${name}` })}>Show on map</a>
    ${may("deployer") && html`<a class="button" href=${to(["run"], { job: `${entitlement}/${name}` })}>Edit</a>`}
    ${job.type !== "system" && html`
      <${Action} label="Scale" role="deployer" title="Scale ${name}" run=${scale} body=${html`
        <p>It has ${count(job.count, "task")}. With fewer, those with the highest indexes stop.</p>
        <label>Tasks<input name="count" type="number" min="0" required defaultValue=${job.count} /></label>
      `} />
    `}
    ${job.state === "stopped" ? html`
      <${Action} key="start" label="Start" role="deployer" title="Start ${name}?" body=${html`<p>It goes on with version ${version}.</p>`}
        run=${() => change(job, "restart", {}, `${name} is starting.`)} />
    ` : html`
      <${Restart} job=${job} />
      <${Suspend} job=${job} />
      <${Action} label="Stop" role="deployer" danger title="Stop ${name}?"
        body=${html`<p>All its tasks stop, whatever its budget. Its spec is kept, so it can be run again.</p>`}
        run=${() => change(job, "stop", {}, `${name} is stopping.`)} />
    `}
  `;
}

/** @param {{job: API.JobStatus}} props */
function Suspend({ job }) {
  return job.state === "suspended" ? html`
    <${Action} key="resume" label="Resume" role="deployer" primary title="Resume ${job.name}?"
      body=${html`<p>Its tasks go on from where they were.</p>`} run=${() => change(job, "resume", {}, `${job.name} is resuming.`)} />
  ` : html`
    <${Action} key="suspend" label="Suspend" role="deployer" danger title="Suspend ${job.name}?"
      body=${html`<p>All its tasks are frozen, whatever its budget. They keep their memory, and serve nobody until it is resumed.</p>`}
      run=${() => change(job, "suspend", {}, `${job.name} is being suspended.`)} />
  `;
}

/** @param {{job: JobID, index?: number}} props Without an index, it is for all the tasks. */
export function Restart({ job, index }) {
  const [what, body] = index === undefined ? [`every task of ${job.name}`, {}] : [`task ${index} of ${job.name}`, { indexes: [index] }];

  return html`
    <${Action} label="Restart" role="deployer" danger small=${index !== undefined} title="Restart ${what}?"
      body=${html`<p>Tasks stop and start again as the job's budget and controller allow.</p>`}
      run=${() => change(job, "restart", body, `Restarting ${what}.`)} />
  `;
}

/** @param {{job: JobID, version: number}} props */
export function Revert({ job, version }) {
  return html`
    <${Action} label="Revert" role="deployer" danger small title="Revert ${job.name} to version ${version}?"
      body=${html`<p>The spec of version ${version} rolls out as a new version, which replaces the tasks.</p>`}
      run=${() => change(job, "revert", { version }, `Going back to version ${version}.`)} />
  `;
}

/** @param {{job: JobID, index: number, holder?: string}} props */
export function Force({ job, index, holder }) {
  /** @param {FormData} form */
  const force = (form) => change(job, "force", { indexes: [index], over_budget: form.has("over_budget") }, `The stop of task ${index} is forced.`);

  return html`
    <${Action} label="Force" role="operator" danger small title="Force the stop of task ${index} of ${job.name}?" run=${force} body=${html`
      <p>This overrules the job's controller, which may be guarding data or a quorum. A job with none has only its budget to overrule.</p>
      ${holder && html`<blockquote>${holder}</blockquote>`}
      <label class="row"><input type="checkbox" name="over_budget" /> Also go beyond the job's disruption budget</label>
    `} />
  `;
}

import { useEffect, useState } from "preact/hooks";
import { get, jobPath, messageOf, post } from "../api.js";
import { count, sum } from "../format.js";
import { html } from "../html.js";
import { Action, toast } from "../parts/action.js";
import { Card, Empty, Heading, Notice, Notices } from "../parts/layout.js";
import { go, parameter, to } from "../router.js";
import { identity, may } from "../session.js";
import { Plan } from "./editor_plan.js";

/** @typedef {{input: string, jobs: API.Job[], plans: API.JobPlan[], warnings?: string[]}} Planned */

const example = `job "hello" {
  count   = 2
  command = ["/bin/sh", "-c", "while sleep 1; do date; done"]

  resources {
    cpu    = 0.1
    memory = "64MiB"
  }
}
`;

export function Editor() {
  const job = parameter("job");

  return html`
    <${Heading} title=${job ? `Edit ${job}` : "Run a job"} parents=${[["Jobs", to(["jobs"])]]}
      about=${job && "The servers keep a job's spec and not its file, so this is the API's JSON. A job file works here too."} />
    ${may("deployer") ? html`<${Draft} key=${job} job=${job} />` : html`<${Card}><${Empty} title="This needs the role deployer" /><//>`}
  `;
}

/**
 * Returns the jobs of a job file, or of a request in the API's own JSON.
 * @param {string} source
 * @param {string} vars
 * @returns {Promise<API.ParseJobsResponse>}
 */
async function parse(source, vars) {
  if (/^\s*\{\s*"jobs"\s*:/.test(source)) {
    const warnings = vars.trim() ? ["the API's JSON has no variables, so those given are not used"] : [];
    return { jobs: JSON.parse(source).jobs, warnings };
  }

  const scope = identity.value?.scope;
  const lines = vars.split("\n").map((line) => line.trim()).filter(Boolean);
  return post("/v1/jobs/parse", { source, vars: lines, entitlement: scope?.length === 1 ? scope[0] : undefined });
}

/** @param {string} job ENTITLEMENT/NAME */
async function sourceOf(job) {
  const [entitlement, name = ""] = job.split("/").map(encodeURIComponent);
  /** @type {API.JobStatus} */
  const { spec } = await get(`${jobPath({ entitlement, name })}?limit=1`);
  return JSON.stringify({ jobs: [spec] }, null, 2);
}

/** @param {{job: string}} props What is typed is kept in the tab until it has been run, also through a sign-in. */
function Draft({ job }) {
  const draftKey = `twine.draft.${job}`;
  const [source, setSource] = useState(sessionStorage.getItem(draftKey) ?? (job ? "" : example));
  const [vars, setVars] = useState("");
  const [planned, setPlanned] = useState(/** @type {Planned | null} */ (null));
  const [error, setError] = useState("");

  const input = JSON.stringify([source, vars]);
  const current = planned?.input === input ? planned : null;
  const fail = (/** @type {unknown} */ failure) => setError(messageOf(failure));

  function reset() {
    sessionStorage.removeItem(draftKey);
    if (job) sourceOf(job).then(setSource, fail);
    else setSource(example);
  }
  useEffect(() => void (source || reset()), []);

  /** @param {{currentTarget: HTMLTextAreaElement}} event */
  function edit({ currentTarget: { value } }) {
    sessionStorage.setItem(draftKey, value);
    setSource(value);
  }

  async function plan() {
    setError("");
    setPlanned(null);
    const { jobs, warnings } = await parse(source, vars);
    setPlanned({ input, jobs, warnings, plans: /** @type {API.PlanJobsResponse} */ (await post("/v1/jobs/plan", { jobs })).jobs });
  }

  async function run() {
    /** @type {API.SubmitJobsResponse} */
    const { jobs } = await post("/v1/jobs", { jobs: current?.jobs });
    sessionStorage.removeItem(draftKey);
    go(to(jobs.length === 1 ? ["jobs", jobs[0].entitlement, jobs[0].name] : ["jobs"]));
    return jobs.length === 1 ? `${jobs[0].name}: ${jobs[0].outcome}.` : `${count(jobs.length, "job")} submitted.`;
  }

  const stops = sum(current?.plans ?? [], (one) => one.replace + one.stop + sum([...one.preempt ?? [], ...one.recall ?? []], (other) => other.tasks));
  const lines = source.split("\n").length;

  return html`
    <div class="columns">
      <${Card}>
        <div class="editor">
          <pre aria-hidden="true">${Array.from({ length: lines }, (_, i) => i + 1).join("\n")}</pre>
          <textarea name="source" aria-label="Job file" spellcheck=${false} wrap="off" rows=${Math.max(18, lines + 1)} value=${source} onInput=${edit} />
        </div>
        <details>
          <summary>Variables</summary>
          <textarea name="vars" aria-label="Variables" placeholder="NAME=VALUE, one on each line" rows="3" value=${vars}
            onInput=${(/** @type {{currentTarget: HTMLTextAreaElement}} */ event) => setVars(event.currentTarget.value)} />
        </details>
        <div class="row">
          <button class=${current ? "" : "primary"} onClick=${() => plan().catch(fail)}>Plan</button>
          ${stops > 0
            ? html`<${Action} label="Run" role="deployer" primary danger title="Run this plan?" run=${run}
                body=${html`<p>It stops or replaces ${count(stops, "task")}.</p>`} />`
            : html`<button class=${current ? "primary" : ""} disabled=${!current} onClick=${() => run().then(toast, fail)}>Run</button>`}
          ${sessionStorage.getItem(draftKey) !== null && html`
            <${Action} label="Discard" role="deployer" danger title="Discard what you have typed?" run=${async () => (reset(), "Discarded.")} />
          `}
        </div>
      <//>
      <${Card} title="Plan">
        ${error && html`<${Notice} tone="bad"><pre>${error}</pre><//>`}
        <${Notices} texts=${current?.warnings} />
        ${current?.plans.map((one) => html`<${Plan} plan=${one} />`)}
        ${!current && !error && html`<${Empty} title="Plan first">A plan says what would start and stop, and changes nothing.<//>`}
      <//>
    </div>
  `;
}

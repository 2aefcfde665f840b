// A job's tasks as a grid and as a list, and the one that is picked.
import { number, words } from "../format.js";
import { html } from "../html.js";
import { moveAmongCells } from "../parts/cell_keys.js";
import { Card, Empty, Facts, Prose } from "../parts/layout.js";
import { badge, machineLink, toneOf, when } from "../parts/status.js";
import { Pager, table } from "../parts/table.js";
import { here, parameter, to } from "../router.js";
import { Force, Restart } from "./job_actions.js";

const mostListed = 25;

/** @param {API.TaskStatus} task */
function stateOf(task) {
  if (task.suspended) return "suspended";
  return task.state !== "running" ? task.state : task.healthy ? "healthy" : "unhealthy";
}

/** @param {API.TaskStatus} task */
function noteOf({ operation, reason = "" }) {
  return operation && !operation.started ? `its stop (${words(operation.cause)}) waits: ${operation.blocked_by ?? "for its turn"}` : reason;
}

/** @param {API.TaskStatus} task */
const pick = (task) => here({ task: task.index, page: parameter("page") });

/** @param {import("./job.js").JobProps} props */
export function Tasks({ job, live }) {
  const picked = job.tasks.find((task) => String(task.index) === parameter("task"));
  const calm = (/** @type {API.TaskStatus} */ task) => Number(toneOf(stateOf(task)) === "good" && !task.operation);
  const listed = job.tasks.length <= mostListed ? job.tasks : job.tasks.toSorted((a, b) => calm(a) - calm(b)).slice(0, mostListed);

  const states = [...Map.groupBy(job.tasks, stateOf)].map(([state, tasks]) => badge(state, `${number(tasks.length)} ${state}`));
  const aside = html`${states}${job.tasks.some((task) => task.version !== job.version) && html`<span>hollow: an older version</span>`}`;

  return html`
    <${Card} title="Tasks" aside=${aside}>
      <div class=${job.tasks.length > 100 ? "tasks many" : "tasks"} onKeyDown=${moveAmongCells}>
        ${job.tasks.map((task) => html`
          <a key=${task.index} href=${pick(task)} tabindex=${task === (picked ?? job.tasks[0]) ? 0 : -1} aria-current=${task === picked || null}
            class="cell ${toneOf(stateOf(task))} ${task.version === job.version ? "" : "older"}"
            aria-label="Task ${task.index}: ${stateOf(task)}" title="Task ${task.index}: ${stateOf(task)}, version ${task.version}" />
        `)}
      </div>
      <${Pager} live=${live} />
      ${picked && html`<${Task} job=${job} task=${picked} />`}
      ${table(listed, [
        ["Task", (task) => html`<a href=${pick(task)}>${task.index}</a>${task.canary && html` <small>canary</small>`}`],
        ["State", (task) => badge(stateOf(task))],
        ["Version", (task) => task.version, "figure wide"],
        ["Machine", (task) => machineLink(task.machine)],
        ["Started", (task) => when(task.started_at), "wide"],
        ["Restarts", (task) => task.restarts, "figure wide"],
        ["", (task) => task.reason !== (job.waiting ?? null) && html`<${Prose} text=${noteOf(task)} />`, "text wide"],
      ], html`<${Empty} title="It has no tasks">Scale it to start some.<//>`)}
      ${listed.length < job.tasks.length && html`<p class="muted">The list has ${mostListed} tasks, those in trouble first. Pick any in the grid.</p>`}
    <//>
  `;
}

/** @param {{job: API.JobStatus, task: API.TaskStatus}} props */
function Task({ job, task }) {
  const { index, operation, last_exit: exit } = task;
  const tab = (/** @type {string} */ name) => to(["jobs", job.entitlement, job.name, name], { task: index, page: parameter("page") });

  return html`
    <section class="card inset">
      <header>
        <div class="row"><h2>Task ${index}</h2>${badge(stateOf(task))}</div>
        <div class="row">
          <a class="button small" href=${tab("logs")}>Logs</a>
          <a class="button small" href=${tab("terminal")}>Terminal</a>
          ${!job.parent && html`<${Restart} job=${job} index=${index} />`}
          ${operation && !operation.started && html`<${Force} job=${job} index=${index} holder=${operation.blocked_by} />`}
        </div>
      </header>
      <${Facts} rows=${[
        ["Note", noteOf(task) && html`<${Prose} text=${noteOf(task)} />`],
        ["Machine", machineLink(task.machine)],
        ["Ports", Object.entries(task.ports).map(([name, port]) => `${name} ${task.address}:${port}`).join(", ")],
        ["Version", task.version],
        ["Started", when(task.started_at)],
        ["Next try", when(task.retry_at)],
        ["Process", task.pid],
        ["Last exit", exit && html`${when(exit.time)}: ${exit.message}${exit.last_lines && html`<pre>${exit.last_lines.join("\n")}</pre>`}`],
      ]} />
    </section>
  `;
}

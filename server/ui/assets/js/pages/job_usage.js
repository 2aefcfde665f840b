// The servers keep only a summary of the past, so the plots of single seconds begin when the page opens.
import { useEffect, useState } from "preact/hooks";
import { jobPath } from "../api.js";
import { bytes, cores, number, sum } from "../format.js";
import { html } from "../html.js";
import { useLive } from "../live.js";
import { Card, Empty, loaded } from "../parts/layout.js";
import { gauge } from "../parts/meter.js";
import { Plot } from "../parts/plot.js";
import { machineLink } from "../parts/status.js";
import { table } from "../parts/table.js";
import { allLabel, askedTasks, TaskPicker } from "../parts/task_picker.js";
import { UsageHistory } from "./job_usage_history.js";

const mostSamples = 300;
const leastSpanMs = 30000;

/** @param {import("./job.js").JobProps} props */
export function Usage({ job }) {
  const path = `${jobPath(job)}/usage?${askedTasks(job)}`;

  return html`
    <div class="row"><${TaskPicker} job=${job} any=${allLabel(job)} /><span class="muted">Measured while this page is open</span></div>
    ${job.running ? html`<${Samples} key=${path} path=${path} />` : html`<${Card}><${Empty} title="No task is running" /><//>`}
    <${UsageHistory} job=${job} />
  `;
}

/** @param {{path: string}} props */
function Samples({ path }) {
  /** @type {import("../live.js").Live<API.JobUsage>} */
  const usage = useLive(path, { everyMs: 1000 });
  const [samples, setSamples] = useState(/** @type {API.JobUsage[]} */ ([]));
  useEffect(() => void (usage.data && setSamples([...samples, usage.data].slice(-mostSamples))), [usage.data]);

  /** @type {(key: "cpu" | "memory", show: (value: number) => string) => import("../html.js").Content} */
  function plot(key, show) {
    /** @type {(measure: (task: API.TaskUsage) => number | undefined) => number[][]} */
    const points = (measure) => samples.map(({ time, tasks }) => [Date.parse(time), sum(tasks, (task) => (task.used && measure(task)) ?? 0)]);
    const series = [
      { label: "Used", color: "var(--used)", points: points((task) => task.used?.[key]) },
      { label: "Reserved", color: "var(--muted)", dashed: true, points: points((task) => task.resources[key]) },
    ];

    const from = series[0].points[0][0];
    const until = Math.max(from + leastSpanMs, series[0].points[samples.length - 1][0]);
    return html`<${Plot} series=${series} from=${from} until=${until} show=${show} binary=${key === "memory"} />`;
  }

  return loaded(usage, ({ tasks }) => samples.length > 0 && html`
    <div class="columns">
      <${Card} title="CPU">${plot("cpu", cores)}<//>
      <${Card} title="Memory">${plot("memory", bytes)}<//>
    </div>
    <${Card} title="By task">
      ${table(tasks, [
        ["Task", (task) => task.index],
        ["Machine", (task) => machineLink(task.machine), "wide"],
        ["CPU", ({ used, resources, problem }) => (used ? gauge(used.cpu, resources.cpu ?? 0, cpuText(used)) : problem), "text"],
        ["Memory", ({ used, resources }) => used && gauge(used.memory, resources.memory ?? 0, bytes(used.memory))],
        ["Network", ({ used }) => used?.network && `${bytes(used.network.in + used.network.out)}/s`, "figure wide"],
        ["Disk", ({ used }) => used?.disk && `${bytes(used.disk.in + used.disk.out)}/s`, "figure wide"],
        ["Processes", ({ used }) => used && number(used.processes), "figure wide"],
      ])}
    <//>
  `);
}

/** @param {API.Usage} used */
function cpuText({ cpu, power_cap: cap }) {
  return cap ? `${cores(cpu)}, capped at ${cores(cap)} for power` : cores(cpu);
}

import { jobPath } from "../api.js";
import { bytes, cores } from "../format.js";
import { html } from "../html.js";
import { useLive } from "../live.js";
import { Card, loaded } from "../parts/layout.js";
import { Plot } from "../parts/plot.js";

/** @typedef {[string, (point: API.UsagePoint) => number]} Line A label and a value. */

const periodMs = 300000;

/** @param {{job: API.JobStatus}} props */
export function UsageHistory({ job }) {
  /** @type {import("../live.js").Live<API.JobUsageHistory>} */
  const live = useLive(`${jobPath(job)}/usage/history`);

  return loaded(live, ({ periods, hours, days, requests, recommended }) => {
    const past = joined([days, 864e5], [hours, 36e5], [periods, periodMs]);
    if (past.length === 0) return null;
    const from = Date.parse(past[0].start);
    const until = Date.parse(past[past.length - 1].start) + periodMs;

    /** @type {(title: string, show: (value: number) => string, ...lines: Line[]) => import("../html.js").Content} */
    function plot(title, show, ...lines) {
      const colors = ["var(--used)", "var(--text)", "var(--muted)"];
      const series = lines.map(([label, value], i) => (
        { label, color: colors[i], dashed: i > 0, points: past.map((point) => [Date.parse(point.start), value(point)]) }
      ));
      return html`<${Card} title=${title}><${Plot} series=${series} from=${from} until=${until} show=${show} binary=${show === bytes} steps /><//>`;
    }

    return html`
      ${recommended && html`
        <${Card} title="Recommended requests">
          <p><strong>${cores(recommended.cpu)} and ${bytes(recommended.memory)}</strong>: ${recommended.reason}.</p>
        <//>
      `}
      <div class="columns">
        ${plot("Past CPU of a task", cores, ["Mean", (p) => p.cpu], ["Peak", (p) => p.peak_cpu], ["Requested now", () => requests.cpu])}
        ${plot("Past memory of a task", bytes, ["Mean", (p) => p.memory], ["Peak", (p) => p.peak_memory], ["Requested now", () => requests.memory])}
        ${plot("Past traffic of a task, a second", bytes, ["Network", (p) => p.network], ["Disk", (p) => p.disk])}
        ${plot("Past stalls", (value) => `${value / 10}%`, ["CPU", (p) => p.stalls.cpu], ["Memory", (p) => p.stalls.memory], ["I/O", (p) => p.stalls.io])}
      </div>
    `;
  });
}

/**
 * Returns each stretch of time in the finest steps that cover it. The lists come from coarse to fine, each with its step.
 * @param {[API.UsagePoint[], number][]} lists
 */
function joined(...lists) {
  return lists.flatMap(([points, stepMs], i) => {
    const finer = lists[i + 1]?.[0][0];
    return points.filter(({ start }) => !finer || Date.parse(start) + stepMs <= Date.parse(finer.start));
  });
}

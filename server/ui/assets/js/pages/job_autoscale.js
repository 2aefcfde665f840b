import { jobPath } from "../api.js";
import { bytes, cores, dateTime, number } from "../format.js";
import { html } from "../html.js";
import { useLive } from "../live.js";
import { Card, Empty, loaded } from "../parts/layout.js";
import { Plot } from "../parts/plot.js";
import { table } from "../parts/table.js";

const slotMs = 300000;

/** @param {import("./job.js").JobProps} props */
export function Autoscale({ job }) {
  /** @type {import("../live.js").Live<API.LoadHistory>} */
  const live = useLive(job.spec.autoscale ? `${jobPath(job)}/autoscale` : null, { everyMs: 5000 });
  if (!job.spec.autoscale) return html`<${Card}><${Empty} title="The job has no autoscale block" /><//>`;

  return loaded(live, (history) => {
    const now = Date.now();
    const decisions = history.decisions ?? [];
    const counts = countsOf(history, job.count, now);
    counts[0][0] = Math.max(counts[0][0], Math.min(Date.parse(job.created_at), counts[1][0]));
    const from = Math.min(counts[0][0], now - slotMs);
    const bounds = `${job.spec.autoscale?.min} to ${job.spec.autoscale?.max}`;

    return html`
      ${history.holding && html`<${Card} title="Holding"><p>${history.holding}</p><//>`}
      <div class="columns">
        <${Card} title="Tasks, from ${bounds}">
          <${Plot} series=${[{ label: "Count", color: "var(--used)", points: counts }]} from=${from} until=${now} steps />
        <//>
        ${history.signals.map((signal) => html`<${Load} signal=${signal} counts=${counts} from=${from} now=${now} />`)}
      </div>
      <${Card} title="Decisions">
        ${decisions.length === 0 ? html`<${Empty} title="Its count has not changed yet" />` : table([...decisions].reverse(), [
          ["Time", ({ time }) => dateTime(Date.parse(time))],
          ["Tasks", (decision) => `${decision.from} → ${decision.to}`],
          ["Reason", ({ reason }) => reason, "text"],
        ])}
      <//>
    `;
  });
}

/** @type {(points: API.LoadPoint[]) => [number, number][]} */
const pointsOf = (points) => points.map(({ time, value }) => [Date.parse(time), value]);

/**
 * Returns the count over time: exactly as far back as the decisions go, and before that as it is stored.
 * @param {API.LoadHistory} history
 * @param {number} count
 * @param {number} now
 * @returns {[number, number][]}
 */
function countsOf(history, count, now) {
  const decisions = (history.decisions ?? []).filter(({ time }) => now - Date.parse(time) < 288 * slotMs);
  const first = decisions.length > 0 ? Date.parse(decisions[0].time) : now;
  const stored = pointsOf(history.counts).filter(([time]) => time + slotMs <= first);

  /** @type {[number, number][]} */
  const exact = decisions.map(({ time, to }) => [Date.parse(time), to]);
  return [...stored, [(stored.at(-1)?.[0] ?? first - 2 * slotMs) + slotMs, decisions[0]?.from ?? count], ...exact, [now, count]];
}

/** @param {{signal: API.Signal, counts: [number, number][], from: number, now: number}} props */
function Load({ signal, counts, from, now }) {
  const past = pointsOf(signal.past);
  if (signal.load !== undefined) past.push([now, signal.load]);
  const expected = pointsOf(signal.expected).filter(([time]) => time > now);

  // Each count holds until the next, and a load does not.
  const room = counts.flatMap(([time, count], i) => [time, counts[i + 1]?.[0] ?? now].map((edge) => [edge, count * signal.per_task]));
  const series = [
    { label: "Load", color: "var(--used)", points: past },
    { label: "Target", color: "var(--muted)", dashed: true, points: room },
    ...(expected.length > 0 ? [{ label: "Expected", color: "var(--used)", dashed: true, points: expected }] : []),
  ];

  const show = signal.name === "cpu" ? cores : signal.name === "memory" ? bytes : number;
  return html`
    <${Card} title=${signal.name}>
      <${Plot} series=${series} from=${from} until=${expected.at(-1)?.[0] ?? now} show=${show} binary=${signal.name === "memory"} />
      ${signal.problem && html`<p class="muted">${signal.problem}</p>`}
    <//>
  `;
}

import { useMemo, useState } from "preact/hooks";
import { bytes, cores, count, number, watts } from "../format.js";
import { html } from "../html.js";
import { useLive } from "../live.js";
import { TextFilter } from "../parts/filter.js";
import { NoMachines } from "../parts/first_step.js";
import { Card, Crumbs, Empty, Facts, Heading, loaded, Tabs } from "../parts/layout.js";
import { Legend } from "../parts/meter.js";
import { here, parameter, to, withQuery } from "../router.js";
import { colorings } from "./fleet_colors.js";
import { FleetGrid, pointedAt } from "./fleet_grid.js";

export function Fleet() {
  const [path, job] = [parameter("path"), parameter("job")];
  const color = Object.hasOwn(colorings, parameter("color")) ? parameter("color") : "entitlement";

  /** @type {import("../live.js").Live<API.FleetMap>} */
  const fleet = useLive(withQuery("/v1/fleet", { path, job }));

  const levels = path.split("/").filter(Boolean);
  const steps = [["Fleet", here({ path: null })], ...levels.map((name, i) => [name, here({ path: levels.slice(0, i + 1).join("/") })])];
  const choices = Object.entries(colorings).map(([name, { label }]) => ({ label, href: here({ color: name }), current: name === color }));

  return html`
    <${Heading} title="Fleet map" about=${colorings[color].about}>
      <${JobPicker} />
      <${Tabs} kind="switch" label="Colour by" choices=${choices} />
    <//>
    <${Crumbs} steps=${steps} />
    ${loaded(fleet, (map) => (map.total.machines ? html`<${Drawn} map=${map} color=${color} job=${job} />` : html`<${Card}><${Nothing} /><//>`))}
  `;
}

function Nothing() {
  if (!parameter("path")) return html`<${NoMachines} />`;
  return html`<${Empty} title="No machine is in this domain">Go back to the <a href=${here({ path: null })}>whole fleet</a>.<//>`;
}

function JobPicker() {
  const [search, setSearch] = useState("");
  /** @type {import("../live.js").Live<API.JobSummary[]>} */
  const jobs = useLive(withQuery("/v1/jobs", { search, limit: 30 }), { everyMs: 30000 });
  const suggestions = (jobs.data ?? []).map((job) => `${job.entitlement}/${job.name}`);

  return html`<${TextFilter} exact name="job" label="Show a job's tasks" suggestions=${suggestions} onType=${setSearch} />`;
}

/** @param {{map: API.FleetMap, color: string, job: string}} props */
function Drawn({ map, color, job }) {
  const coloring = useMemo(() => colorings[color].of(map.total), [map, color]);
  const { total, level } = map;
  const machines = to(["machines"], { path: total.path });

  return html`
    <div class="fleet">
      <${Card}>
        <${Legend} entries=${coloring.legend} />
        <${FleetGrid} map=${map} paint=${coloring.paint} job=${job} />
        <p class="muted">
          ${level === "machine" ? "Each square is a machine." : `Each square is one ${level === "msb" ? "MSB" : level}: pick one to zoom in.`}
          ${job && ` ${job} has ${count(total.job_tasks ?? 0, "task")} here, in the squares that are not faded.`}
          ${" "}<a href=${machines}>List ${count(total.machines, "machine")}</a>
        </p>
      <//>
      <${Inspector} map=${map} job=${job} />
    </div>
  `;
}

/** @param {Record<string, number>} counts */
function listed(counts = {}, most = 5) {
  const entries = Object.entries(counts).sort(([, a], [, b]) => b - a);
  const rows = entries.slice(0, most).map(([name, machines]) => html`<div>${name} <span class="muted">${number(machines)}</span></div>`);
  return rows.length > 0 && [rows, entries.length > most && html`<div class="muted">and ${entries.length - most} more</div>`];
}

/** @param {{map: API.FleetMap, job: string}} props */
function Inspector({ map, job }) {
  const path = pointedAt.use();
  const cell = map.cells.find((one) => one.path === path) ?? map.total;
  const { reserved, capacity } = cell;

  return html`
    <${Card} title=${cell.path.split("/").at(-1) || "The whole fleet"}>
      <${Facts} rows=${[
        ["In", cell.path.split("/").slice(0, -1).join("/")],
        ["Machines", number(cell.machines)],
        ["States", listed(cell.states)],
        ["Held by", listed(cell.entitlements)],
        ["Profiles", listed(cell.profiles)],
        ["Tasks", number(cell.tasks)],
        ["Of the job", job && number(cell.job_tasks ?? 0)],
        ["CPU", `${number(reserved.cpu)} of ${cores(capacity.cpu)}`],
        ["Memory", `${bytes(reserved.memory)} of ${bytes(capacity.memory)}`],
        ["GPU", capacity.gpu && `${number(reserved.gpu ?? 0)} of ${number(capacity.gpu)}`],
        ["Power", `${watts(cell.power_reserved)}, estimated`],
      ]} />
    <//>
  `;
}

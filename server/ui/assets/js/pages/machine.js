import { post } from "../api.js";
import { bytes, cores, count, dateTime, number, percent, share, watts, words } from "../format.js";
import { html } from "../html.js";
import { useLive } from "../live.js";
import { Action } from "../parts/action.js";
import { EventList } from "../parts/event_list.js";
import { Card, Empty, Facts, Heading, Loading, Notice, Notices, Tile } from "../parts/layout.js";
import { badge, domainLink, profileLink, taskLink, when } from "../parts/status.js";
import { table } from "../parts/table.js";
import { to } from "../router.js";
import { seesCluster } from "../session.js";
import { holderOf, machineBadge } from "./machines.js";

/** @param {{path: string[]}} props */
export function Machine({ path: [name] }) {
  /** @type {import("../live.js").Live<API.MachineStatus>} */
  const live = useLive(`/v1/machines/${name}`);
  const machine = live.data;

  return html`
    <${Heading} title=${name} parents=${[["Machines", to(["machines"])]]} status=${machine && machineBadge(machine)}>
      ${machine && html`<${MachineActions} machine=${machine} />`}
    <//>
    ${!machine ? html`<${Loading} live=${live} />` : html`
      <${Conditions} machine=${machine} />
      <${Load} machine=${machine} />
      <div class="columns">
        <${Card} title="Tasks">${taskTable(machine.tasks)}<//>
        <${Card} title="Facts"><${MachineFacts} machine=${machine} /><//>
      </div>
      <${Card} title="Events"><${EventList} query=${{ machine: name }} most=${20} /><//>
    `}
  `;
}

/** @typedef {{machine: API.MachineStatus}} Props */

/** @param {Props} props */
function Conditions({ machine }) {
  return html`
    ${machine.down_since && html`<${Notice} tone="bad">It went down ${when(machine.down_since)}.<//>`}
    ${machine.unavailable?.map(({ source, since, reason, deadline }) => html`
      <${Notice} tone="warn">
        Taken out of service ${when(since)} (${source})${reason && `: ${reason}`}.${deadline && html` Deadline of the drain: ${when(deadline)}.`}
      <//>
    `)}
    ${machine.maintenance?.map(({ id, start, duration, loses, reason }) => html`
      <${Notice}>Maintenance ${id} takes its ${loses} from ${dateTime(start)} for ${duration}${reason && `: ${reason}`}.<//>
    `)}
    <${Notices} texts=${machine.warnings} />
  `;
}

/** @param {Props} props */
function Load({ machine: { name, reserved, capacity, task_count, offered, reclaimed } }) {
  /** @type {import("../live.js").Live<API.MachinePower>} */
  const { data: power } = useLive(seesCluster() ? `/v1/machines/${name}/power` : null);

  return html`
    <div class="tiles">
      <${Tile} label="Tasks" value=${number(task_count)} />
      <${Tile} label="CPU reserved" value=${percent(share(reserved.cpu, capacity.cpu))} note="of ${cores(capacity.cpu)}" />
      <${Tile} label="Memory reserved" value=${percent(share(reserved.memory, capacity.memory))} note="of ${bytes(capacity.memory)}" />
      ${(offered || reclaimed) && html`
        <${Tile} label="CPU reclaimed" value=${cores(reclaimed?.cpu ?? 0)} note="of ${cores(offered?.cpu ?? 0)} offered" />
        <${Tile} label="Memory reclaimed" value=${bytes(reclaimed?.memory ?? 0)} note="of ${bytes(offered?.memory ?? 0)} offered" />
      `}
      ${power && html`<${Tile} label="Power" value=${watts(power.drawn)} note=${words(power.source)} />`}
    </div>
  `;
}

/** @param {API.MachineTask[]} tasks */
function taskTable(tasks) {
  return table(tasks, [
    ["Task", taskLink],
    ["State", (task) => badge(task.suspended ? "suspended" : task.state)],
    ["Reserves", (task) => `${cores(task.reserved.cpu)}, ${bytes(task.reserved.memory)}${task.opportunistic ? " (reclaimed)" : ""}`, "wide"],
    ["", (task) => task.blocked_by, "text"],
  ], html`<${Empty} title="No task runs here" />`);
}

/** @param {Props} props */
function MachineFacts({ machine }) {
  const { facts } = machine;
  const labels = Object.entries(facts.labels ?? {}).map(([name, value]) => html`<code class="label">${name}=${value}</code>`);

  return html`<${Facts} rows=${[
    ["Held by", holderOf(machine)],
    ["Goes to", machine.next],
    ["Place", domainLink(machine.topology)],
    ["Address", machine.address],
    ["Type", machine.type],
    ["Profile", seesCluster() ? profileLink(machine.profile) : machine.profile],
    ["Labels", labels.length > 0 && labels],
    ["Processor", [facts.cpu_model, facts.arch].filter(Boolean).join(", ")],
    ["Exclusive cores", facts.exclusive_cores && `${facts.exclusive_cores.count} × ${facts.exclusive_cores.threads} CPU`],
    ["GPUs", facts.gpus && `${facts.gpus.length} × ${machine.gpu_models?.join(", ")}`],
    ["Kernel", facts.kernel],
    ["Agent", machine.simulated ? "simulated" : facts.version],
    ["Joined", when(machine.joined_at)],
  ]} />`;
}

/** @param {Props} props */
function MachineActions({ machine: { name, unavailable, task_count, state } }) {
  const closed = unavailable?.find(({ source }) => source === "operator");
  const reason = html`<label>Reason<input name="reason" maxlength="200" /></label>`;

  /** @type {(verb: string, done: string) => (form: FormData) => Promise<string>} */
  const send = (verb, done) => async (form) => {
    const given = Object.fromEntries([...form].filter(([, value]) => value));
    /** @type {API.MachineChange} */
    const change = await post(`/v1/machines/${verb}`, { names: [name], ...given });
    return change.closed?.length ? `${name} stays out of service for another reason.` : `${name} ${done}.`;
  };

  return html`
    ${(closed || state === "failed") && html`
      <${Action} label="Undrain" role="admin" title="Put ${name} back in service?" body=${html`<p>It will take tasks again.</p>`}
        run=${send("undrain", "is back in service")} />
    `}
    ${!closed && html`
      <${Action} label="Cordon" role="admin" title="Cordon ${name}?" body=${html`<p>Its tasks stay, and it takes no new ones.</p>${reason}`}
        run=${send("cordon", "is cordoned")} />
    `}
    <${Action} label="Drain" role="admin" danger title="Drain ${name}?" run=${send("drain", "is being drained")} body=${html`
      <p>It has ${count(task_count, "task")}. They stop and start elsewhere, as their jobs' budgets and controllers allow.</p>
      ${reason}
      <label>Deadline, after which they are stopped all the same<input name="deadline" placeholder="1h" /></label>
    `} />
  `;
}

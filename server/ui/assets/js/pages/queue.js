import { post, Refusal } from "../api.js";
import { bytes, cores, count, milliseconds, number, percent, span } from "../format.js";
import { html } from "../html.js";
import { useLive } from "../live.js";
import { Action } from "../parts/action.js";
import { ChoiceFilter, FilterChip } from "../parts/filter.js";
import { Card, Empty, Heading, loaded, Notices, Tile } from "../parts/layout.js";
import { gauge } from "../parts/meter.js";
import { badge, jobLink, when } from "../parts/status.js";
import { Pager, paging, table } from "../parts/table.js";
import { here, parameter, to, withQuery } from "../router.js";
import { Cancel, commandLine, Item, refreshMs } from "./queue_item.js";

/** @type {[string, string][]} */
const states = [["", "Any state"], ["waiting", "Waiting"], ["running", "Running"], ["succeeded", "Succeeded"], ["failed", "Failed"], ["cancelled", "Cancelled"]];

/** @param {{path: string[]}} props */
export function Queue({ path: [entitlement = "", name = "", item] }) {
  const api = `/v1/queues/${encodeURIComponent(entitlement)}/${encodeURIComponent(name)}`;
  if (item) return html`<${Item} api=${api} entitlement=${entitlement} name=${name} id=${item} />`;
  return html`<${Overview} api=${api} entitlement=${entitlement} name=${name} />`;
}

/** @param {{api: string, entitlement: string, name: string}} props */
function Overview({ api, entitlement, name }) {
  /** @type {import("../live.js").Live<API.QueueStatus>} */
  const status = useLive(api, { everyMs: refreshMs });
  const spec = status.data?.spec;
  const about = spec && `By the policy ${spec.policy}, on workers of ${cores(spec.worker_cpu ?? 0)} and ${bytes(Number(spec.worker_memory))}`;

  return html`
    <${Heading} title=${name} parents=${[["Queues", to(["queues"])], [entitlement, to(["queues"], { entitlement })]]} about=${about}>
      <${Submit} api=${api} name=${name} />
    <//>
    ${loaded(status, ({ items, pools = [], batches = [], warnings }) => html`
      <${Notices} texts=${[status.error, ...(warnings ?? []), ...batches.map((batch) => batch.late && `Batch ${batch.name}: ${batch.late}`)]} />
      <div class="tiles">
        <${Tile} label="Waiting" value=${number(items.waiting)} href=${here({ state: "waiting" })} />
        <${Tile} label="Running" value=${number(items.running)} href=${here({ state: "running" })} />
        <${Tile} label="Succeeded" value=${number(items.succeeded)} href=${here({ state: "succeeded" })} />
        <${Tile} label="Failed" value=${number(items.failed)} href=${here({ state: "failed" })} />
      </div>
      <${Pools} pools=${pools} entitlement=${entitlement} />
      ${batches.length > 0 && html`<${Batches} api=${api} batches=${batches} />`}
      <${Items} api=${api} entitlement=${entitlement} name=${name} />
    `)}
  `;
}

/** @param {{pools: API.QueuePool[], entitlement: string}} props */
function Pools({ pools, entitlement }) {
  const users = pools.flatMap((pool) => (pool.users ?? []).map((user) => ({ ...user, opportunistic: pool.opportunistic })));

  return html`
    <${Card} title="Workers">
      ${table(pools, [
        ["Job", (pool) => jobLink({ entitlement, name: pool.job })],
        ["Ready", ({ workers, wanted }) => gauge(workers, wanted, `${number(workers)} of ${number(wanted)}`)],
        ["Running", (pool) => number(pool.running), "figure wide"],
        ["Waiting", (pool) => number(pool.waiting), "figure wide"],
        ["Expected wait", (pool) => (!pool.waiting ? "none" : pool.expected_wait ? span(milliseconds(pool.expected_wait)) : "unknown"), "figure"],
      ])}
    <//>
    ${users.length > 0 && html`
      <${Card} title="Users">
        ${table(users, [
          ["User", (user) => html`<a href=${here({ user: user.name })}>${user.name}</a>${user.opportunistic && ", opportunistic"}`],
          ["Dominant share", (user) => gauge(user.dominant_share, 1)],
          ["Weight", (user) => user.weight, "figure wide"],
          ["Guarantee", (user) => user.guarantee_percent && percent(user.guarantee_percent / 100), "figure wide"],
          ["Running", (user) => number(user.running), "figure"],
          ["Waiting", (user) => number(user.waiting), "figure"],
        ])}
      <//>
    `}
  `;
}

/** @param {API.Batch} batch */
function progress({ items }) {
  const ended = items.succeeded + items.failed + items.cancelled;
  const all = ended + items.waiting + items.running;
  return gauge(ended, all, `${number(ended)} of ${number(all)}`);
}

/** @param {{api: string, batches: API.Batch[]}} props */
function Batches({ api, batches }) {
  return html`
    <${Card} title="Batches that have not ended">
      ${table(batches, [
        ["Batch", (batch) => html`<a href=${here({ batch: batch.name })}>${batch.name}</a>`],
        ["User", (batch) => batch.user, "wide"],
        ["Ended", progress],
        ["Expected to end", (batch) => when(batch.expected_end), "wide"],
        ["Deadline", (batch) => html`${when(batch.deadline)} ${batch.late && badge("failed", "late")}`, "wide"],
        ["", (batch) => html`<${Cancel} key=${batch.name} api=${api} what="batch ${batch.name}" request=${{ batch: batch.name }} small />`],
      ])}
    <//>
  `;
}

/** @param {{api: string, entitlement: string, name: string}} props */
function Items({ api, entitlement, name }) {
  const filter = { batch: parameter("batch"), user: parameter("user"), state: parameter("state") };
  /** @type {import("../live.js").Live<API.Item[]>} */
  const items = useLive(withQuery(`${api}/items`, { ...filter, newest: "true", ...paging(50) }), { everyMs: refreshMs });
  const filters = html`<${FilterChip} name="batch" /><${FilterChip} name="user" /><${ChoiceFilter} name="state" label="State" options=${states} />`;

  return html`
    <${Card} title="Items" aside=${filters}>
      ${loaded(items, (rows) => table(rows, [
        ["Item", (item) => html`<a href=${to(["queues", entitlement, name, String(item.id)])}>${item.id}</a>`],
        ["State", (item) => badge(item.state)],
        ["Command", (item) => html`<code>${commandLine(item).slice(0, 100)}</code>`, "text"],
        ["Batch", (item) => html`<a href=${here({ batch: item.batch })}>${item.batch}</a>`, "wide"],
        ["User", (item) => item.user, "wide"],
        ["Start", (item) => when(item.expected_start ?? item.started_at), "wide"],
        ["Exit code", (item) => item.exit_code, "figure wide"],
      ], html`<${Empty} title="No items" command="twine queue run ${entitlement}/${name} -- date" />`))}
      <${Pager} live=${items} />
    <//>
  `;
}

/** @param {{api: string, name: string}} props */
function Submit({ api, name }) {
  /** @param {FormData} form */
  async function submit(form) {
    const text = (/** @type {string} */ field) => String(form.get(field)).trim() || undefined;
    const lines = String(form.get("items")).split("\n").filter((line) => line.trim());
    const items = lines.map(parseItem);

    /** @type {API.SubmitItemsResponse} */
    const answer = await post(`${api}/items`, { items, batch: text("batch"), deadline: text("deadline") });
    return `Batch ${answer.batch.name} has ${count(answer.count, "new item")}${answer.batch.late ? `, but ${answer.batch.late}` : ""}.`;
  }

  return html`
    <${Action} label="Submit" role="deployer" primary title="Submit items to ${name}" run=${submit} body=${html`
      <p>One on each line: its arguments as a JSON array, or an object with its limits too. No shell reads them.</p>
      <label>Items<textarea name="items" rows="6" required spellcheck=${false} placeholder=${'["gzip", "/data/a file"]'}></textarea></label>
      <label>Batch<input name="batch" placeholder="a new one" /></label>
      <label>Deadline<input name="deadline" placeholder="none, or such as 2h" /></label>
    `} />
  `;
}

/** @param {string} line */
function parseItem(line) {
  try {
    const item = JSON.parse(line);
    return Array.isArray(item) ? { command: item } : item;
  } catch {
    throw new Refusal({ code: "invalid", message: `This is not JSON, such as ["gzip", "a file"]: ${line.slice(0, 80)}` });
  }
}

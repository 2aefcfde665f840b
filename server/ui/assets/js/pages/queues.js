import { number } from "../format.js";
import { html } from "../html.js";
import { useLive } from "../live.js";
import { FilterChip } from "../parts/filter.js";
import { Card, Empty, Heading, loaded } from "../parts/layout.js";
import { badge, when } from "../parts/status.js";
import { Pager, paging, table } from "../parts/table.js";
import { parameter, to, withQuery } from "../router.js";

export function Queues() {
  /** @type {import("../live.js").Live<API.QueueSummary[]>} */
  const queues = useLive(withQuery("/v1/queues", { entitlement: parameter("entitlement"), ...paging() }));

  return html`
    <${Heading} title="Queues" about="Short commands, on workers that grow and shrink with the backlog"><${FilterChip} name="entitlement" /><//>
    <${Card}>
      ${loaded(queues, (rows) => table(rows, [
        ["Queue", ({ entitlement, name }) => html`<a href=${to(["queues", entitlement, name])}>${entitlement}/${name}</a>`],
        ["Dispatcher", (queue) => badge(queue.dispatcher)],
        ["Workers", (queue) => number(queue.workers), "figure"],
        ["Opportunistic", (queue) => number(queue.opportunistic), "figure wide"],
        ["Created", (queue) => when(queue.created_at), "wide"],
      ], html`<${Empty} title="No queues" command="twine queue create q">A queue starts a command without a task of its own.<//>`))}
      <${Pager} live=${queues} />
    <//>
  `;
}

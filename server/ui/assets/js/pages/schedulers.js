// The programs that place their own jobs' tasks.

import { number } from "../format.js";
import { html } from "../html.js";
import { useLive } from "../live.js";
import { FilterChip } from "../parts/filter.js";
import { Card, Empty, Heading, loaded } from "../parts/layout.js";
import { badge, when } from "../parts/status.js";
import { Pager, paging, table } from "../parts/table.js";
import { parameter, withQuery } from "../router.js";

export function Schedulers() {
  /** @type {import("../live.js").Live<API.SchedulerStatus[]>} */
  const schedulers = useLive(withQuery("/v1/schedulers", { entitlement: parameter("entitlement"), ...paging(50) }));

  return html`
    <${Heading} title="Schedulers" about="Programs that choose machines for their own jobs' tasks"><${FilterChip} name="entitlement" /><//>
    <${Card} title="Application schedulers">
      ${loaded(schedulers, (all) => table(all, [
        ["Scheduler", ({ entitlement, name }) => `${entitlement}/${name}`],
        ["State", ({ active }) => (active ? badge("up", "active") : badge("warning", "away"))],
        ["Since", ({ since }) => when(since), "wide"],
        ["Instance", ({ instance }) => instance, "wide"],
        ["Jobs", ({ jobs }) => number(jobs)],
        ["Waiting", ({ waiting }) => number(waiting)],
        ["Placed", ({ placed }) => number(placed), "wide"],
        ["Reserved", ({ reserved }) => number(reserved), "wide"],
        ["Conflicts", ({ conflicts }) => number(conflicts), "wide"],
      ], html`<${Empty} title="No application scheduler">Give a job a <code>scheduler</code> block, and your own program places it.<//>`))}
      <${Pager} live=${schedulers} />
    <//>
  `;
}

import { html } from "../html.js";
import { useStream } from "../live.js";
import { withQuery } from "../router.js";
import { Empty, loaded, Prose } from "./layout.js";
import { entitlementLink, jobLink, machineLink, taskLink, when } from "./status.js";
import { table } from "./table.js";

/** @param {API.Event} event */
function subjectOf({ entitlement, job, index, machine, server }) {
  if (!entitlement || !job) return machineLink(machine) ?? entitlementLink(entitlement) ?? server;
  return index === undefined ? jobLink({ entitlement, name: job }) : taskLink({ entitlement, job, index });
}

/** @param {{query?: import("../router.js").Query, most: number}} props The newest come first. */
export function EventList({ query, most }) {
  /** @type {import("../live.js").Live<API.Event[]>} */
  const events = useStream(withQuery("/v1/events", { ...query, tail: most, follow: true }), most);

  return loaded(events, (all) => table(all.toReversed(), [
    ["When", (event) => when(event.time)],
    ["Type", (event) => html`<code>${event.type}</code>`, "wide"],
    ["About", subjectOf, "wide"],
    ["What happened", (event) => html`<${Prose} text=${event.message} />`, "text"],
  ], html`<${Empty} title="No events">They appear here as they happen.<//>`));
}

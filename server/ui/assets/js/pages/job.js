import { useEffect } from "preact/hooks";
import { jobPath } from "../api.js";
import { html } from "../html.js";
import { useLive } from "../live.js";
import { EventList } from "../parts/event_list.js";
import { Card, Empty, Heading, loaded, Tabs } from "../parts/layout.js";
import { badge } from "../parts/status.js";
import { paging } from "../parts/table.js";
import { go, parameter, to, withQuery } from "../router.js";
import { JobActions } from "./job_actions.js";
import { Autoscale } from "./job_autoscale.js";
import { Logs } from "./job_logs.js";
import { Summary } from "./job_summary.js";
import { Terminal } from "./job_terminal.js";
import { Usage } from "./job_usage.js";
import { Versions } from "./job_versions.js";

/** @typedef {{job: API.JobStatus, live: {nextPage?: string}}} JobProps */

const tasksInPage = 1000;

/** @type {{path: string, label: string, page: import("preact").FunctionComponent<JobProps>, when?: (job: API.JobStatus) => boolean}[]} */
const tabs = [
  { path: "", label: "Tasks", page: Summary },
  { path: "versions", label: "Versions", page: Versions },
  { path: "usage", label: "Usage", page: Usage },
  { path: "autoscale", label: "Autoscale", page: Autoscale, when: (job) => Boolean(job.spec.autoscale) },
  { path: "logs", label: "Logs", page: Logs },
  { path: "terminal", label: "Terminal", page: Terminal },
  { path: "events", label: "Events", page: Events },
];

/** @param {{path: string[]}} props */
export function Job({ path: [entitlement, name, tab = ""] }) {
  useEffect(() => void (name || go(to(["jobs"], { entitlement }), { replace: true })), []);
  return name && html`<${Named} entitlement=${entitlement} name=${name} tab=${tab} />`;
}

/** @param {{entitlement: string, name: string, tab: string}} props */
function Named({ entitlement, name, tab }) {
  /** @type {import("../live.js").Live<API.JobStatus>} */
  const live = useLive(withQuery(jobPath({ entitlement, name }), paging(tasksInPage)));
  const page = tabs.find(({ path }) => path === tab)?.page;

  const kept = { task: parameter("task"), page: parameter("page") };
  const shown = tabs.filter(({ when }) => !when || (live.data && when(live.data)));
  const choices = shown.map(({ path, label }) => ({ label, href: to(["jobs", entitlement, name, path], kept), current: path === tab }));
  const parents = [["Jobs", to(["jobs"])], [entitlement, to(["entitlements", entitlement])]];

  return html`
    <${Heading} title=${name} parents=${parents} status=${live.data && badge(live.data.state)}>
      ${live.data && html`<${JobActions} job=${live.data} />`}
    <//>
    <${Tabs} label="Parts of the job" choices=${choices} />
    ${loaded(live, (job) => (page ? html`<${page} job=${job} live=${live} />` : html`<${Empty} title="A job has no such page" />`))}
  `;
}

/** @param {JobProps} props */
function Events({ job }) {
  return html`<${Card}><${EventList} query=${{ entitlement: job.entitlement, job: job.name }} most=${200} /><//>`;
}

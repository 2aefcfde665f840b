// Which page each address shows.
import { Audit } from "../pages/audit.js";
import { Control } from "../pages/control.js";
import { Editor } from "../pages/editor.js";
import { Entitlement } from "../pages/entitlement.js";
import { Entitlements } from "../pages/entitlements.js";
import { Events } from "../pages/events.js";
import { Fleet } from "../pages/fleet.js";
import { Job } from "../pages/job.js";
import { Jobs } from "../pages/jobs.js";
import { Machine } from "../pages/machine.js";
import { Machines } from "../pages/machines.js";
import { Overview } from "../pages/overview.js";
import { Power } from "../pages/power.js";
import { Profile } from "../pages/profile.js";
import { Profiles } from "../pages/profiles.js";
import { Queue } from "../pages/queue.js";
import { Queues } from "../pages/queues.js";
import { Rebalancer } from "../pages/rebalancer.js";
import { Schedulers } from "../pages/schedulers.js";
import { Shards } from "../pages/shards.js";
import { may, seesCluster } from "../session.js";

/**
 * @typedef {object} Section
 * @property {string} path The first segment of its addresses.
 * @property {string} title
 * @property {string} group
 * @property {string} key What leads to it, after "g".
 * @property {import("preact").FunctionComponent} page
 * @property {import("preact").FunctionComponent<{path: string[]}>} [detail] The page of one item, which gets the other segments.
 * @property {() => boolean} [open] Whether the token can see it.
 */

/** @type {Section[]} */
export const sections = [
  { path: "", title: "Overview", group: "", key: "o", page: Overview },
  { path: "fleet", title: "Fleet map", group: "", key: "f", page: Fleet },
  { path: "jobs", title: "Jobs", group: "Work", key: "j", page: Jobs, detail: Job },
  { path: "run", title: "Run a job", group: "Work", key: "n", page: Editor, open: () => may("deployer") },
  { path: "queues", title: "Queues", group: "Work", key: "q", page: Queues, detail: Queue },
  { path: "control", title: "TaskControl", group: "Work", key: "t", page: Control },
  { path: "schedulers", title: "Schedulers", group: "Work", key: "d", page: Schedulers },
  { path: "entitlements", title: "Entitlements", group: "Capacity", key: "e", page: Entitlements, detail: Entitlement },
  { path: "machines", title: "Machines", group: "Capacity", key: "m", page: Machines, detail: Machine },
  { path: "profiles", title: "Host profiles", group: "Capacity", key: "h", page: Profiles, detail: Profile, open: seesCluster },
  { path: "power", title: "Power", group: "Capacity", key: "p", page: Power, open: seesCluster },
  { path: "rebalancer", title: "Rebalancer", group: "Capacity", key: "r", page: Rebalancer, open: seesCluster },
  { path: "shards", title: "Shards and servers", group: "Cluster", key: "s", page: Shards, open: seesCluster },
  { path: "events", title: "Events", group: "Cluster", key: "v", page: Events },
  { path: "audit", title: "Audit", group: "Cluster", key: "a", page: Audit, open: () => may("admin") },
];

export function openSections() {
  return sections.filter((section) => section.open?.() ?? true);
}

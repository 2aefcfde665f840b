// States, times and names as every page shows them. A state has a word and a shape beside its colour.
import { span, words } from "../format.js";
import { html } from "../html.js";
import { clock } from "../live.js";
import { to } from "../router.js";

const tones = {
  good: "ready running healthy complete proven succeeded ok up done act leader",
  info: "starting switching rebooting rolling scheduled notice returning suggest created updated copying",
  warn: "pending cordoned draining stopping warning preparing active unhealthy reverted unknown frozen capped paused suspended skipped missed",
  bad: "failed down halted critical over forbidden unauthenticated internal short",
};

/** @param {string} state */
export function toneOf(state) {
  return Object.entries(tones).find(([, states]) => states.split(" ").includes(state))?.[0] ?? "plain";
}

/** @param {string} state */
export function badge(state, text = words(state)) {
  return html`<span class="badge ${toneOf(state)}">${text}</span>`;
}

/** @param {API.Rollout} rollout */
export function rolloutBadge(rollout) {
  if (rollout.awaits_promotion) return badge("paused", "awaits promotion");
  return badge(rollout.state === "running" ? "rolling" : rollout.state);
}

/** @param {{time: string}} props */
function Relative({ time }) {
  const ahead = Date.parse(time) - Math.max(clock.use(), Date.now());
  const text = Math.abs(ahead) < 1000 ? "now" : ahead > 0 ? `in ${span(ahead)}` : `${span(-ahead)} ago`;
  return html`<time datetime=${time} title=${new Date(time).toString()}>${text}</time>`;
}

/** @param {string | undefined} time */
export function when(time) {
  return time && html`<${Relative} time=${time} />`;
}

/**
 * @param {string} section
 * @param {string | undefined} name
 */
function link(section, name) {
  return name && html`<a href=${to([section, ...name.split("/")])}>${name}</a>`;
}

/** @param {string | undefined} name */
export const machineLink = (name) => link("machines", name);
/** @param {string | undefined} name */
export const entitlementLink = (name) => link("entitlements", name);
/** @param {string | undefined} name */
export const profileLink = (name) => link("profiles", name);
/** @param {{entitlement: string, name: string}} job */
export const jobLink = (job) => link("jobs", `${job.entitlement}/${job.name}`);

/** @param {{entitlement: string, job: string, index: number}} task */
export function taskLink({ entitlement, job, index }) {
  return html`<a href=${to(["jobs", entitlement, job], { task: index })}>${entitlement}/${job}/${index}</a>`;
}

/** @param {string} path */
export function domainLink(path, text = path) {
  return html`<a href=${to(["fleet"], { path })}>${text}</a>`;
}

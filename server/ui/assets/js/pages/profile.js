import { milliseconds, number, span } from "../format.js";
import { html } from "../html.js";
import { useLive } from "../live.js";
import { Changes } from "../parts/changes.js";
import { Card, Empty, Heading, loaded, Notices, Tile } from "../parts/layout.js";
import { Legend, Meter } from "../parts/meter.js";
import { badge, machineLink, when } from "../parts/status.js";
import { table } from "../parts/table.js";
import { to } from "../router.js";
import { profileBadge } from "./profiles.js";

/** @param {{path: string[]}} props */
export function Profile({ path: [name] }) {
  /** @type {import("../live.js").Live<API.ProfileStatus>} */
  const live = useLive(`/v1/profiles/${name}`);

  return html`
    <${Heading} title=${name} parents=${[["Host profiles", to(["profiles"])]]} status=${live.data && profileBadge(live.data)}>
      <a class="button" href=${to(["fleet"], { color: "profile" })}>Show on map</a>
    <//>
    ${loaded(live, (profile) => html`
      <${Notices} texts=${[profile.rollout.reason, profile.paused]} />
      <${Totals} profile=${profile} />
      <div class="columns">
        <${Rollout} profile=${profile} />
        <${Card} title="Settings"><pre>${JSON.stringify(profile.spec, null, 2)}</pre><//>
      </div>
      ${profile.failures.length > 0 && html`<${Card} title="Failed switches">${table(profile.failures, [
        ["Machine", (failure) => machineLink(failure.machine)],
        ["Version", (failure) => failure.version, "figure wide"],
        ["When", (failure) => when(failure.time), "wide"],
        ["Cause", (failure) => failure.reason, "text"],
      ])}<//>`}
      ${profile.obstacles.length > 0 && html`<${Card} title="Machines that cannot take it">${table(profile.obstacles, [
        ["Machines", (obstacle) => number(obstacle.machines)],
        ["Because", (obstacle) => obstacle.reason, "text"],
      ])}<//>`}
      <${Card} title="Versions">${table(profile.history, [
        ["Version", (one) => one.version],
        ["Made", (one) => when(one.created_at)],
        ["Changes", (one) => html`<${Changes} changes=${one.changes} />`, "text"],
      ])}<//>
    `)}
  `;
}

/** @param {{profile: API.ProfileStatus}} props */
function Totals({ profile: { machines, warm, able, entitlements, switch_times: times } }) {
  return html`
    <div class="tiles">
      <${Tile} label="Machines" value=${number(machines)} note="${number(warm)} kept warm" />
      <${Tile} label="Able to take it" value=${number(able)} />
      <${Tile} label="Entitlements" value=${entitlements.length} note=${entitlements.join(", ")} />
      <${Tile} label="Median switch" value=${times.count ? span(milliseconds(times.median)) : "none yet"}
        note=${times.count > 0 && `longest ${span(milliseconds(times.longest))}`} />
    </div>
  `;
}

/** @param {{profile: API.ProfileStatus}} props */
function Rollout({ profile }) {
  const parts = [
    { label: "Updated", value: profile.updated, color: "var(--used)" },
    { label: "Switching", value: profile.switching, color: "var(--held)" },
    { label: "Draining", value: profile.draining, color: "var(--warn-fill)" },
  ];

  return html`
    <${Card} title="Rollout of version ${profile.version}" aside=${html`<span>began ${when(profile.rollout.started_at)}</span>`}>
      <${Meter} parts=${parts} of=${profile.machines} />
      <${Legend} entries=${parts.map((part) => ({ ...part, note: number(part.value) }))} />
      ${table(profile.underway, [
        ["Machine", (one) => machineLink(one.machine)],
        ["State", (one) => badge(one.state)],
        ["Since", (one) => when(one.since)],
      ], html`<${Empty} title="No machine is switching now" />`)}
    <//>
  `;
}

import { bytes, count, number } from "../format.js";
import { html } from "../html.js";
import { useLive } from "../live.js";
import { Card, Heading, loaded, Notices } from "../parts/layout.js";
import { gauge } from "../parts/meter.js";
import { badge, entitlementLink } from "../parts/status.js";
import { table } from "../parts/table.js";

const mostNamed = 6;

export function Shards() {
  /** @type {import("../live.js").Live<API.Shard[]>} */
  const shards = useLive("/v1/shards");
  /** @type {import("../live.js").Live<API.Server[]>} */
  const servers = useLive("/v1/servers");
  /** @type {import("../live.js").Live<API.Checkup>} */
  const { data: checkup } = useLive("/v1/operator/check");
  /** @type {import("../live.js").Live<API.Cluster>} */
  const { data: cluster } = useLive("/v1/cluster");

  return html`
    <${Heading} title="Shards and servers" about=${cluster && `Feature level ${cluster.feature_level}, as server ${cluster.server} sees it`} />
    <${Notices} tone="info" texts=${shards.data?.flatMap(notesOf)} />
    <${Card} title="Shards">${loaded(shards, (rows) => shardTable(rows, checkup))}<//>
    <${Card} title="Servers">${loaded(servers, (rows) => serverTable(rows, shards.data ?? [], checkup))}<//>
  `;
}

/** @param {API.Shard} shard */
function notesOf({ name, migrations = [], suggested }) {
  const moving = migrations.filter((one) => one.shard === name);
  return [
    ...moving.map(({ entitlement, to, state, setback }) => `${entitlement} is moving to ${to} (${state})${setback ? `: ${setback}` : "."}`),
    suggested && `Shard ${name} has much of the load. Moving ${suggested.entitlement} to ${suggested.to} would even it out.`,
  ];
}

/**
 * @param {API.Shard[]} shards
 * @param {API.Checkup} [checkup]
 */
function shardTable(shards, checkup) {
  const most = Math.max(...shards.map((shard) => shard.tasks));

  /** @param {API.Shard} shard */
  function tolerance({ name }) {
    const group = checkup?.groups.find((one) => one.name === name);
    return group && badge(group.tolerance > 0 ? "ok" : "warning", count(Math.max(0, group.tolerance), "server"));
  }

  return table(shards, [
    ["Name", (shard) => html`<strong>${shard.name}</strong> <small>${shard.region}</small>`],
    ["Leader", (shard) => shard.leader || badge("down", "none")],
    ["Replicas", (shard) => shard.servers.join(", "), "text wide"],
    ["Can lose", tolerance],
    ["Machines", (shard) => number(shard.machines), "figure wide"],
    ["Jobs", (shard) => number(shard.jobs), "figure wide"],
    ["Tasks", (shard) => gauge(shard.tasks, most, number(shard.tasks)), "wide"],
    ["Entitlements", ({ entitlements: all }) => html`
      <div class="row">${all.slice(0, mostNamed).map(entitlementLink)}${all.length > mostNamed && `and ${all.length - mostNamed} more`}</div>
    `, "text wide"],
  ]);
}

/**
 * @param {API.Server[]} servers
 * @param {API.Shard[]} shards
 * @param {API.Checkup} [checkup]
 */
function serverTable(servers, shards, checkup) {
  /** @param {API.Server} server */
  function disk({ name }) {
    const { disk_free: free = 0, disk_size: size } = checkup?.servers.find((one) => one.name === name) ?? {};
    return size && gauge(size - free, size, `${bytes(free)} free`);
  }

  /** @param {API.Server} server */
  const led = ({ name, leader }) => [...(leader ? ["root"] : []), ...shards.filter((one) => one.leader === name).map((one) => one.name)];

  return table(servers, [
    ["Name", (server) => html`<strong>${server.name}</strong>`],
    ["State", (server) => badge(server.up ? "up" : "down")],
    ["Leads", (server) => led(server).join(", "), "text"],
    ["Votes in root", (server) => (server.voter ? "yes" : "no"), "wide"],
    ["Address", (server) => server.address, "wide"],
    ["Version", (server) => server.version, "wide"],
    ["Disk", disk, "wide"],
  ]);
}

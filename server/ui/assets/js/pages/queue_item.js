import { useEffect, useState } from "preact/hooks";
import { get, post } from "../api.js";
import { bytes, cores, count } from "../format.js";
import { html } from "../html.js";
import { sleep, useLive } from "../live.js";
import { Action } from "../parts/action.js";
import { Card, Facts, Heading, loaded, Notices } from "../parts/layout.js";
import { badge, when } from "../parts/status.js";
import { to } from "../router.js";

export const refreshMs = 1000;
/** A page keeps the end of a longer output. */
const mostCharacters = 1 << 20;

/** @param {API.Item} item It shows where each argument ends. */
export function commandLine(item) {
  return item.spec.command.map((word) => (/^[^\s"]+$/.test(word) ? word : JSON.stringify(word))).join(" ");
}

/** @param {{api: string, what: string, request: API.CancelItemsRequest, small?: boolean}} props */
export function Cancel({ api, what, request, small }) {
  async function cancel() {
    /** @type {API.CancelItemsResponse} */
    const answer = await post(`${api}/items/cancel`, request);
    return `Cancelled ${count(answer.cancelled, "item")}.`;
  }

  return html`
    <${Action} label="End" role="deployer" danger small=${small} title="End ${what}?" run=${cancel}
      body=${html`<p>What waits is cancelled, and what runs is killed.</p>`} />
  `;
}

/** @param {{api: string, entitlement: string, name: string, id: string}} props */
export function Item({ api, entitlement, name, id }) {
  const path = `${api}/items/${encodeURIComponent(id)}`;
  /** @type {import("../live.js").Live<API.Item>} */
  const live = useLive(path, { everyMs: refreshMs });
  const state = live.data?.state;

  return html`
    <${Heading} title="Item ${id}" status=${state && badge(state)} parents=${[["Queues", to(["queues"])], [name, to(["queues", entitlement, name])]]}>
      ${(state === "waiting" || state === "running") && html`<${Cancel} api=${api} what="item ${id}" request=${{ ids: [Number(id)] }} />`}
    <//>
    ${loaded(live, (item) => html`
      <${Notices} texts=${[live.error, item.output_cut ? `Its output was cut, and ${bytes(Number(item.output_cut))} were dropped.` : ""]} />
      <${Card}>
        <${Facts} rows=${[
          ["Command", html`<code>${commandLine(item)}</code>`],
          ["Batch", html`<a href=${to(["queues", entitlement, name], { batch: item.batch })}>${item.batch}</a>`],
          ["User", item.user],
          ["Limits", `${cores(item.spec.cpu ?? 0)}, ${bytes(Number(item.spec.memory))}, ${item.spec.time_limit}`],
          ["Submitted", when(item.created_at)],
          ["Expected to start", when(item.expected_start)],
          ["Started", when(item.started_at)],
          ["Ended", when(item.ended_at)],
          ["Attempts", item.attempts],
          ["Worker", item.worker],
          ["Exit code", item.exit_code],
          ["Reason", item.reason],
        ]} />
      <//>
      <${Output} key=${path} path=${path} />
    `)}
  `;
}

/** @param {{path: string}} props */
function Output({ path }) {
  const [text, setText] = useState("");

  useEffect(() => {
    const ending = new AbortController();
    followOutput(path, ending.signal, setText);
    return () => ending.abort();
  }, []);

  return html`
    <${Card} title="Output" aside=${text.length >= mostCharacters && "Only its end is shown"}>
      ${text ? html`<pre>${text}</pre>` : html`<p class="muted">It has written nothing.</p>`}
    <//>
  `;
}

/**
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {(text: string) => void} show
 */
async function followOutput(path, signal, show) {
  const decoder = new TextDecoder();
  for (let text = "", from = { attempt: 0, offset: 0 }; !signal.aborted; await sleep(refreshMs / 4)) {
    /** @type {API.ItemOutput | undefined} */
    const piece = await get(`${path}/output?attempt=${from.attempt}&offset=${from.offset}&wait=30s`, signal).catch(() => undefined);
    if (!piece) {
      await sleep(3 * refreshMs); // The item's own read says what is wrong.
      continue;
    }

    const added = (piece.chunks ?? []).map(({ data }) => decoder.decode(Uint8Array.from(atob(data), (c) => c.charCodeAt(0)), { stream: true }));
    text = ((piece.next.attempt === from.attempt ? text : "") + added.join("")).slice(-mostCharacters);
    from = piece.next;
    show(text);
    if (piece.done) return;
  }
}

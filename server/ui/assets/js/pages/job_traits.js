// How a job's tasks get on with their neighbours.
import { html } from "../html.js";
import { Card } from "../parts/layout.js";
import { when } from "../parts/status.js";
import { table } from "../parts/table.js";

/** @param {string} trait */
const words = (trait) => trait === "latency_sensitive" ? "latency-sensitive" : trait.replaceAll("_", " ");

/** @param {{traits: API.JobTrait[]}} props */
export function Traits({ traits }) {
  return html`
    <${Card} title="Interference">
      ${table(traits, [
        ["It is", ({ trait }) => words(trait)],
        ["Known", ({ inferred, since }) => inferred ? html`inferred ${when(since)}` : "declared"],
        ["", ({ reason }) => reason, "text"],
      ])}
    <//>
  `;
}

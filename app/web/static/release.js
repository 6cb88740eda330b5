// A version's place among the others: aliases, a comparison, the next version, and its end.

import { aliasSection } from "./aliases.js";
import { all, remove } from "./api.js";
import { action } from "./busy.js";
import { h, section } from "./dom.js";
import { fileForm } from "./fileform.js";

const MODES = { append: "Add to this version's rows", replace: "Replace this version's rows" };

export async function releaseTab(card, schema, headingTags) {
  const others = (await all(`models?name=${card.name}`)).filter(({ ref }) => ref !== card.ref);
  return [aliasSection(card, headingTags), others.length > 0 && rivalSection(card, others), retrainSection(card, schema), deleteSection(card)];
}

function rivalSection(card, others) {
  const released = others.find(({ aliases }) => aliases.length);
  const option = (other) => h("option", { value: other.ref, selected: other === released }, [other.ref, ...other.aliases].join(" · "));
  const rival = h("select", {}, others.map(option));
  const onclick = () => (location.hash = `#/compare/${rival.value},${card.ref}`);
  return section("Is it better?",
    h("p.quiet", {}, "Scores two versions on the same rows, which neither learned from."),
    h("div.row", {}, h("label", {}, "Against", rival), h("button", { onclick }, "Compare")),
  );
}

function retrainSection(card, schema) {
  const modes = Object.entries(MODES).map(([value, name]) => h("option", { value }, name));
  const extra = h("label", {}, "The file's rows", h("select", { name: "mode", "data-kinds": "string" }, modes));
  async function onReply(reply) {
    const job = await reply.json();
    if (extra.isConnected) location.hash = job.model ? `#/models/${job.model}` : `#/jobs/${job.id}`;
  }
  return section("Retrain",
    h("p.quiet", {}, `Makes the next version of ${card.name}, with this one's settings. No alias moves.`),
    fileForm(schema, { path: `models/${card.ref}/retrain`, label: "New rows, if you have any", button: "Retrain", fixed: { wait: 1 }, isOptional: true, extra, onReply }),
  );
}

function deleteSection(card) {
  const status = h("div");
  const onclick = action(status, async () => {
    if (!confirm(`Delete ${card.ref} for good?`)) return;
    await remove(`models/${card.ref}`);
    location.hash = "#/models";
  });
  return [h("div.row", {}, h("button.danger", { onclick }, "Delete this version")), status];
}

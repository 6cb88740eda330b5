// One model: its heading, and the four tabs under it.

import { get } from "./api.js";
import { counted, h, tags } from "./dom.js";
import { monitorTab } from "./monitor.js";
import { qualityTab } from "./quality.js";
import { releaseTab } from "./release.js";
import { schemas } from "./schema.js";
import { useTab } from "./use.js";

const TABS = {
  "": ["Quality", qualityTab],
  "/use": ["Use", useTab],
  "/monitor": ["Monitor", monitorTab],
  "/release": ["Release", releaseTab],
};

export async function modelView([ref, tab = ""]) {
  const [card, schema] = await Promise.all([get(`models/${ref}`), schemas()]);
  const aliases = h("span", {}, tags(card.aliases));
  const link = ([path, [name]]) => h("a", { href: `#/models/${card.ref}${path}`, "aria-current": path === tab && "page" }, name);
  return [
    h("h1", {}, card.ref, aliases),
    h("p.quiet", {}, `Predicts “${card.target}” from ${counted(card.features.length, "column")} · ${card.model_type} · trained on ${counted(card.rows.train, "row")}`),
    h("nav.tabs", { "aria-label": "This model" }, Object.entries(TABS).map(link)),
    await TABS[tab][1](card, schema, aliases),
  ];
}

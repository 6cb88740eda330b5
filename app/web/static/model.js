// One model: how good it is, what it learned, and how to use it.

import { get, remove, request, send } from "./api.js";
import { action, count, failure, figure, fill, h, save, section, table } from "./dom.js";
import { scoreSection, thresholdSection } from "./scores.js";
import { curlSection, fileSection, trySection } from "./use.js";

const MOST_TERMS = 500;
const MOST_CLASSES = 50;

export async function modelView(ref, signal) {
  const card = await get(`models/${ref}`);
  const path = `models/${card.ref}`;
  const isLinear = card.plots.includes("coefficients");
  const [metrics, coefficients] = await Promise.all([get(`${path}/metrics?max_points=2`), isLinear && get(`${path}/coefficients`)]);
  const aliases = h("span", {}, tags(card.aliases));
  const plots = card.plots.filter((kind) => kind !== "features" && kind !== "effects");
  const inputs = card.features.length === 1 ? "1 column" : `${count(card.features.length)} columns`;
  return [
    h("h1", {}, card.ref, aliases),
    h("p.quiet", {}, `Predicts “${card.target}” from ${inputs} · ${card.model_type} · trained on ${count(card.rows.train)} rows`),
    scoreSection(card, metrics),
    section("Plots",
      h("div.pair", {}, plots.map((kind) => plot(path, kind, signal))),
      card.plots.includes("effects") && h("details", { open: !isLinear }, h("summary", {}, "What each column does"), plot(path, "effects", signal)),
      h("details", {}, h("summary", {}, "Each column against the target"), plot(path, "features", signal)),
    ),
    card.classes && card.classes.length <= MOST_CLASSES && thresholdSection(card, metrics),
    card.candidates && candidateSection(card),
    card.search && searchSection(card.search),
    isLinear && coefficientSection(coefficients),
    trySection(card),
    fileSection(card),
    curlSection(card),
    releaseSection(card, aliases),
  ];
}

export const tags = (aliases) => aliases.map((alias) => h("span.tag", {}, alias));

function plot(path, kind, signal) {
  const place = h("div", {}, h("p.quiet", {}, "Drawing…"));
  const perRow = ["features", "effects"].includes(kind) && innerWidth < 700 ? "?per_row=1" : "";
  request(`${path}/plots/${kind}.svg${perRow}`, { signal })
    .then(async (reply) => {
      const src = URL.createObjectURL(await reply.blob());
      signal.addEventListener("abort", () => URL.revokeObjectURL(src));
      if (!signal.aborted) fill(place, h("img.plot", { src, alt: `The ${kind} plot` }));
    })
    .catch((error) => fill(place, failure(error)));
  return place;
}

function coefficientSection({ terms, reason }) {
  const columns = { estimate: "Estimate", std_error: "Std. error", p_value: "p", ci_low: "95% from", ci_high: "to", odds_ratio: "Odds ratio" };
  const keys = Object.keys(columns).filter((key) => terms.some((term) => term[key] != null));
  const row = (term) => ["class" in term ? `${term.class}: ${term.term}` : term.term, ...keys.map((key) => figure(term[key]))];
  const cut = terms.length > MOST_TERMS ? ` These are the first ${MOST_TERMS} of ${count(terms.length)}.` : "";
  return section("Coefficients",
    h("p.quiet", {}, `In each column's own units. ${reason ?? ""}${cut}`),
    table("Coefficients", ["Term", ...keys.map((key) => columns[key])], terms.slice(0, MOST_TERMS).map(row)),
  );
}

function candidateSection({ candidates, classes }) {
  const row = ({ model_type, loss, seconds, chosen }) => [[model_type, chosen && tags(["chosen"])], figure(loss), figure(seconds)];
  return section("Models compared",
    h("p.quiet", {}, "On the training rows alone. A lower loss is better, and the simplest that is as good is chosen."),
    table("Candidates", ["Model", classes ? "Log loss" : "Loss", "Seconds"], candidates.map(row)),
  );
}

function searchSection({ trials, best, scoring }) {
  const row = ({ number, hyperparameters, scores, error }) => [
    [Object.entries(hyperparameters).map(([name, value]) => `${name} ${JSON.stringify(value)}`).join(", "), number === best && tags(["best"])],
    error ? "failed" : figure(scores[scoring].mean),
    figure(scores[scoring]?.std),
  ];
  return section("Search", table("Trials", ["Trial", `Mean ${scoring}`, "Spread"], trials.map(row)));
}

function releaseSection(card, aliases) {
  const status = h("div", { role: "status" });
  const alias = h("input", { value: "prod", required: true, pattern: "[A-Za-z][\\w\\-]*" });
  const onsubmit = action(status, async () => {
    const moved = await send("PUT", `models/${card.name}/aliases/${alias.value}`, { version: card.version });
    fill(aliases, tags((await get(`models/${card.ref}`)).aliases));
    fill(status, h("p", {}, `${moved.ref} now serves version ${card.version}.`, moved.previous != null && ` Before, it served version ${moved.previous}.`));
  });
  const download = action(status, async () => save(await (await request(`models/${card.ref}/artifact`)).blob(), `${card.name}-${card.version}.joblib`));
  const erase = action(status, async () => {
    if (!confirm(`Delete ${card.ref} for good?`)) return;
    await remove(`models/${card.ref}`);
    location.hash = "#/models";
  });
  return section("Release",
    h("p.quiet", {}, `Callers of ${card.name}:prod get whichever version that alias points at.`),
    h("form.row", { onsubmit },
      h("label", {}, "Alias", alias),
      h("button", {}, "Point it here"),
      h("button", { type: "button", onclick: download }, "Download the model"),
      h("button.danger", { type: "button", onclick: erase }, "Delete this version"),
    ),
    status,
  );
}

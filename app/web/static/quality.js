// How good a model is, and what it has learned.

import { get } from "./api.js";
import { count, figure, fold, h, section, table, tags } from "./dom.js";
import { plot } from "./plots.js";
import { scoreSection } from "./scores.js";
import { thresholdSection } from "./threshold.js";

const MOST_TERMS = 500;
const MOST_CLASSES = 50;

export async function qualityTab(card) {
  const path = `models/${card.ref}`;
  const isLinear = card.plots.includes("coefficients");
  const [metrics, coefficients] = await Promise.all([get(`${path}/metrics?max_points=2`), isLinear && get(`${path}/coefficients`)]);
  const hasSlider = card.classes && card.classes.length <= MOST_CLASSES;
  const elsewhere = ["features", "effects", "drift", hasSlider && "confusion"];
  const drawn = (kind) => plot(card, kind)[0];
  return [
    scoreSection(card, metrics),
    card.candidates && candidateSection(card),
    section("Plots",
      h("div.pair", {}, card.plots.filter((kind) => !elsewhere.includes(kind)).map(drawn)),
      fold("Each column against the target", drawn("features")),
    ),
    hasSlider && thresholdSection(card, metrics),
    card.plots.includes("effects") && section("What each column does",
      h("p.quiet", {}, "A row's score is the sum of these effects, so this is the whole model."),
      isLinear ? fold("Show the effects", drawn("effects")) : drawn("effects"),
    ),
    card.search && searchSection(card.search),
    isLinear && coefficientSection(coefficients),
  ];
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

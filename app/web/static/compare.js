// Versions side by side, and a fair test of two of them.

import { get, upload } from "./api.js";
import { panel } from "./busy.js";
import { count, counted, figure, findings, fold, h, modelLink, section, select, table, tags, when, words } from "./dom.js";
import { fileForm } from "./fileform.js";
import { schemas } from "./schema.js";
import { SCORE_NAMES } from "./scores.js";

export async function compareView([refs]) {
  const [schema, ...cards] = await Promise.all([schemas(), ...refs.split(",").map((ref) => get(`models/${ref}`))]);
  return [
    h("h1", {}, "Compare"),
    cards.length > 1 && fairSection(cards, schema),
    section("Side by side",
      h("p.quiet", {}, "Each version's own scores, which may come from different rows. Settings are listed where they differ."),
      sideBySide(cards),
    ),
  ];
}

function fairSection(cards, schema) {
  const refs = cards.map((card) => card.ref);
  const [result, show] = panel();
  const onFile = h("div");
  const [a, b] = [0, 1].map((i) => select({ oninput: compare }, refs, refs[i]));

  function compare() {
    const fixed = { a: a.value, b: b.value };
    const onReply = async (reply) => verdict(await reply.json(), cards);
    show(async (signal) => onReply(await upload("compare", null, fixed, { signal })));
    onFile.replaceChildren(fileForm(schema, { path: "compare", label: "A table of labelled rows", button: "Compare", fixed, onReply }));
  }

  compare();
  return section("On the same rows",
    refs.length > 2 && h("div.row", {}, h("label", {}, "Compare", a), h("label", {}, "with", b)),
    result,
    fold("Compare on a file", onFile),
  );
}

function verdict({ models, verdict, metric, rows, a, b, difference, difference_ci, agreement, findings: found }, cards) {
  const score = (name, value, note) => h("div", {}, h("dt", {}, name), h("dd", {}, value, note && h("small", {}, note)));
  const hasClasses = cards.find((card) => card.ref === models.a).classes != null;
  return [
    h("p.answer", {}, verdict === "tie" ? "Neither is clearly better" : `${models[verdict]} is better`),
    h("p.quiet", {}, `${SCORE_NAMES[metric]} on ${counted(rows, "row")} that neither learned from.`),
    h("dl.scores", {},
      score(models.a, figure(a)),
      score(models.b, figure(b)),
      score("Difference", (difference > 0 ? "+" : "") + figure(difference), `95%: ${difference_ci.map(figure).join(" to ")}`),
      agreement != null && (hasClasses ? score("Same answer", `${(100 * agreement).toFixed(1)}%`) : score("Correlation of answers", figure(agreement))),
    ),
    findings(found),
  ];
}

function sideBySide(cards) {
  const row = (name, cell) => [name, ...cards.map(cell)];
  const scores = Object.entries(SCORE_NAMES).filter(([key]) => cards.some((card) => key in card.summary));
  const text = (value) => (value == null ? "–" : typeof value === "string" ? value : JSON.stringify(value));
  const differing = (part) =>
    [...new Set(cards.flatMap((card) => Object.keys(card[part])))]
      .filter((name) => name !== "model_type")
      .map((name) => row(name, (card) => text(card[part][name])))
      .filter(([, ...cells]) => new Set(cells).size > 1);
  const rows = [
    ...scores.map(([key, name]) => row(name, (card) => figure(card.summary[key]))),
    row("Scored on", (card) => (card.rows.test ? `${count(card.rows.test)} held-out rows` : "training rows")),
    row("Findings", (card) => (card.findings.length ? card.findings.map(({ code }) => h("div", {}, words(code))) : "–")),
    row("Type", (card) => card.model_type),
    row("Columns", (card) => count(card.features.length)),
    row("Threshold", (card) => text(card.threshold)),
    row("Trained", (card) => when(card.created_at)),
    ...differing("hyperparameters"),
    ...differing("options"),
  ];
  const comparison = table("Comparison", ["", ...cards.map((card) => [modelLink(card.ref), tags(card.aliases)])], rows, "figures.comparison");
  comparison.style.maxHeight = "none";
  return comparison;
}

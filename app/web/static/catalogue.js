// The list of models, and versions side by side.

import { get } from "./api.js";
import { action, count, figure, fill, h, modelLink, section, table, words } from "./dom.js";
import { tags } from "./model.js";
import { SCORE_NAMES } from "./scores.js";

const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
const headline = ({ summary }) => ("r2" in summary ? `R² ${figure(summary.r2)}` : `AUC ${figure(summary.auc)}`);

export async function modelsView() {
  let [page, running, queued] = await Promise.all(["models", "jobs?status=running", "jobs?status=queued"].map(get));
  const models = [...page.items];
  const jobs = [...running.items, ...queued.items];
  const chosen = new Set();
  const list = h("div");
  const status = h("div");
  const compare = h("button", { disabled: true, onclick: () => (location.hash = `#/compare/${[...chosen]}`) }, "Compare the ticked models");
  const more = h("button", { onclick: action(status, async () => {
    page = await get(`models?cursor=${page.next}`);
    models.push(...page.items);
    draw();
  }) }, "Show more");

  function row(card) {
    const onchange = ({ target }) => {
      chosen[target.checked ? "add" : "delete"](card.ref);
      compare.disabled = chosen.size < 2;
    };
    const tick = h("input", { type: "checkbox", "aria-label": `Compare ${card.ref}`, checked: chosen.has(card.ref), onchange });
    return [[tick, "\u2003", modelLink(card.ref), tags(card.aliases)], headline(card), card.model_type, card.target, card.findings.length || "–", when(card.created_at)];
  }

  function draw() {
    more.hidden = !page.next;
    fill(list, table("Models", ["Model", "Score", "Type", "Target", "Findings", "Trained"], models.map(row), "listing"));
  }

  draw();
  const job = ({ id, name, status }) => h("p", {}, h("a", { href: `#/jobs/${id}` }, name), h("span.tag", {}, status));
  return [
    h("h1", {}, "Models"),
    jobs.length > 0 && section("In training", jobs.map(job)),
    models.length > 0
      ? section(null, list, status, h("div.row", {}, compare, more))
      : section("No models yet", h("p.quiet", {}, "Train one from your own table, or from an example."), h("div.row", {}, h("a.button.primary", { href: "#/" }, "Train a model"))),
  ];
}

export async function compareView(refs) {
  const cards = await Promise.all(refs.split(",").map((ref) => get(`models/${ref}`)));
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
  return [
    h("h1", {}, "Compare"),
    h("p.quiet", {}, "Settings are listed where they differ. Scores compare fairly only on the same table and split."),
    section(null, comparison),
  ];
}

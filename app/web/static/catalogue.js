// The list of models, grouped by name.

import { all } from "./api.js";
import { counted, figure, fill, fold, h, modelLink, section, tags, when } from "./dom.js";
import { kept, recall, remember } from "./kept.js";

export async function modelsView() {
  const [models, running, queued] = await Promise.all(["models", "jobs?status=running", "jobs?status=queued"].map((path) => all(path)));
  const jobs = [...running, ...queued];
  const list = h("div");
  const search = h("input", { type: "search", name: "search", "aria-label": "Search", placeholder: "Search names, aliases, targets", oninput: draw });
  const ticked = () => {
    const ticks = recall("ticked");
    return models.filter(({ ref }) => ticks[ref]).map(({ ref }) => ref).reverse();
  };
  const compare = h("button", { onclick: () => (location.hash = `#/compare/${ticked()}`) });

  function showTicks() {
    const { length } = ticked();
    compare.disabled = length < 2;
    compare.textContent = length < 2 ? "Tick two to compare" : `Compare the ${length} ticked`;
  }

  function version(card) {
    const onchange = ({ target }) => (remember("ticked", { [card.ref]: target.checked }), showTicks());
    const tick = h("input", { type: "checkbox", "aria-label": `Compare ${card.ref}`, checked: recall("ticked")[card.ref], onchange });
    const facts = [card.model_type, card.findings.length > 0 && counted(card.findings.length, "finding"), when(card.created_at)];
    return h("div.version", {}, tick, h("span", {}, modelLink(card.ref), tags(card.aliases)), headline(card), h("small", {}, facts.filter(Boolean).join(" · ")));
  }

  function group([name, versions]) {
    const ticks = recall("ticked");
    const isShown = (card, i) => i === 0 || card.aliases.length > 0 || ticks[card.ref];
    const older = versions.filter((card, i) => !isShown(card, i));
    return h("div.entry", { role: "group", "aria-label": name },
      h("h2", {}, name, h("small", {}, ` predicts “${versions[0].target}”`)),
      versions.filter(isShown).map(version),
      older.length > 0 && fold(counted(older.length, "more version"), older.map(version)),
    );
  }

  function draw() {
    const wanted = search.value.toLowerCase().split(/\s+/);
    const matches = (card) => wanted.every((word) => [card.ref, card.target, card.model_type, ...card.aliases].join(" ").toLowerCase().includes(word));
    const groups = [...Map.groupBy(models.filter(matches), (card) => card.name)];
    fill(list, groups.length ? groups.map(group) : h("p.quiet", {}, "No model matches."));
  }

  const tools = h("div.row.pinned", {}, kept("search", h("div.grow", {}, search)), compare);
  draw();
  showTicks();
  const job = ({ id, name, status }) => h("p", {}, h("a", { href: `#/jobs/${id}` }, name), tags([status]));
  return [
    h("h1", {}, "Models"),
    jobs.length > 0 && section("In training", jobs.map(job)),
    models.length > 0
      ? section(null, tools, list)
      : section("No models yet", h("p.quiet", {}, "Train one from your own table, or from an example."), h("div.row", {}, h("a.button.primary", { href: "#/" }, "Train a model"))),
  ];
}

function headline({ summary, evaluated_on }) {
  const score = "r2" in summary ? `R² ${figure(summary.r2)}` : `AUC ${figure(summary.auc)}`;
  return h("span.headline", {}, score, evaluated_on === "train" && h("small.flattered", {}, "on training rows"));
}

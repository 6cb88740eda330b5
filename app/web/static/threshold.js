// The slider that moves a model's threshold.

import { get, send } from "./api.js";
import { action, panel, pause } from "./busy.js";
import { count, figure, fill, h, section, table } from "./dom.js";
import { kept } from "./kept.js";
import { plot } from "./plots.js";

const SETTLING_MILLISECONDS = 120;

export function thresholdSection(card, metrics) {
  const [results, show] = panel();
  const [picture, redraw, outdate] = plot(card, "confusion");
  const status = h("div");
  const shown = h("strong", {}, card.threshold ?? "none");
  const slider = h("input", { type: "range", name: "threshold", min: 0, max: 1, step: 0.01, value: card.threshold ?? 0, oninput: follow });
  const keep = h("button", { disabled: true, onclick: action(status, async () => {
    const copy = await send("POST", `models/${card.ref}/versions`, { threshold: Number(slider.value) });
    location.hash = `#/models/${copy.ref}`;
  }) }, "Save as a new version");

  function follow() {
    const threshold = (shown.textContent = slider.value);
    keep.disabled = Number(threshold) === (card.threshold ?? 0);
    outdate();
    show(async (signal) => {
      await pause(SETTLING_MILLISECONDS);
      signal.throwIfAborted();
      const figures = get(`models/${card.ref}/metrics?threshold=${threshold}&max_points=2`, signal);
      return tables(await figures.finally(() => signal.aborted || redraw({ threshold })));
    });
  }

  const rule = card.positive_class == null ? "Answer only when the likeliest class reaches" : `Predict “${card.positive_class}” from a probability of`;
  const saved = slider.value;
  const label = kept(`threshold:${card.ref}`, h("label", {}, `${rule}: `, shown, slider));
  fill(results, tables(metrics));
  if (slider.value !== saved) follow();
  return section("Threshold", label, h("div.pair", {}, results, picture), status, h("div.row", {}, keep));
}

function tables({ classes, confusion_matrix, report, abstained }) {
  const names = classes.map(String);
  const matrix = confusion_matrix.map((row, i) => [`True ${names[i]}`, ...row.map((n, j) => h(i === j ? "span.right" : "span", {}, count(n)))]);
  const lines = Object.entries(report).filter(([, row]) => row.support != null);
  return [
    h("div", {},
      table("Confusion matrix", ["Predicted:", ...names], matrix),
      h("p.quiet", {}, `Accuracy ${figure(report.accuracy)}`, abstained > 0 && `; ${count(abstained)} rows get no answer`),
    ),
    table("Report", ["", "Precision", "Recall", "F1", "Rows"],
      lines.map(([name, row]) => [name, ...[row.precision, row.recall, row["f1-score"]].map(figure), count(row.support)])),
  ];
}

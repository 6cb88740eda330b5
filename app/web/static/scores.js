// A model's scores, and the slider that moves its threshold.

import { get, send } from "./api.js";
import { action, count, figure, fill, findings, h, section, table } from "./dom.js";

export const SCORE_NAMES = {
  auc: "AUC", accuracy: "Accuracy", average_precision: "Average precision", log_loss: "Log loss",
  r2: "R²", rmse: "RMSE", mae: "MAE", deviance: "Deviance",
};
const SPLITS = { latest: "latest", grouped: "grouped, held-out" };

export function scoreSection(card, metrics) {
  const score = ([key, name]) => {
    const interval = metrics[`${key}_ci`];
    return h("div", {}, h("dt", {}, name), h("dd", {}, figure(metrics[key]),
      interval && h("small", {}, `95%: ${interval.map(figure).join(" to ")}`),
      metrics.cv && h("small", {}, `Cross-validated: ${figure(metrics.cv[key].mean)}`),
      h("small", {}, `Guessing: ${figure(metrics.baseline[key])}`),
    ));
  };
  const title = metrics.evaluated_on === "test"
    ? `On ${count(metrics.rows.test)} ${SPLITS[metrics.split] ?? "held-out"} rows`
    : `On its own ${count(metrics.rows.train)} training rows, which flatters it`;
  return section(title,
    h("dl.scores", {}, Object.entries(SCORE_NAMES).filter(([key]) => key in metrics).map(score)),
    findings(card.findings) || h("ul.findings", {}, h("li", {}, "The checks found nothing to warn about.")),
  );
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

export function thresholdSection(card, metrics) {
  const results = h("div.pair", {}, tables(metrics));
  const status = h("div");
  const shown = h("strong", {}, card.threshold ?? "none");
  let isAsking = false;

  // One request at a time, then another if the slider has moved on.
  const oninput = action(status, async () => {
    shown.textContent = slider.value;
    keep.disabled = false;
    if (isAsking) return;
    isAsking = true;
    try {
      for (let asked; asked !== slider.value; ) {
        asked = slider.value;
        fill(results, tables(await get(`models/${card.ref}/metrics?threshold=${asked}&max_points=2`)));
      }
    } finally {
      isAsking = false;
    }
  });
  const slider = h("input", { type: "range", min: 0, max: 1, step: 0.01, value: card.threshold ?? 0, oninput });
  const keep = h("button", { disabled: true, onclick: action(status, async () => {
    const copy = await send("POST", `models/${card.ref}/versions`, { threshold: Number(slider.value) });
    location.hash = `#/models/${copy.ref}`;
  }) }, "Save as a new version");
  const rule = card.positive_class == null ? "Answer only when the likeliest class reaches" : `Predict “${card.positive_class}” from a probability of`;
  return section("Threshold", h("label", {}, `${rule}: `, shown, slider), results, status, h("div.row", {}, keep));
}

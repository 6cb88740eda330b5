// A model's scores.

import { count, figure, findings, h, section } from "./dom.js";

export const SCORE_NAMES = {
  auc: "AUC", accuracy: "Accuracy", average_precision: "Average precision", log_loss: "Log loss",
  r2: "R²", rmse: "RMSE", mae: "MAE", deviance: "Deviance",
};
const SPLITS = { latest: "latest", grouped: "grouped, held-out" };

export function scoreList(metrics) {
  const score = ([key, name]) => {
    const interval = metrics[`${key}_ci`];
    return h("div", {}, h("dt", {}, name), h("dd", {}, figure(metrics[key]),
      interval && h("small", {}, `95%: ${interval.map(figure).join(" to ")}`),
      metrics.cv && h("small", {}, `Cross-validated: ${figure(metrics.cv[key].mean)}`),
      h("small", {}, `Guessing: ${figure(metrics.baseline[key])}`),
    ));
  };
  return h("dl.scores", {}, Object.entries(SCORE_NAMES).filter(([key]) => key in metrics).map(score));
}

export function scoreSection(card, metrics) {
  const title = metrics.evaluated_on === "test"
    ? `On ${count(metrics.rows.test)} ${SPLITS[metrics.split] ?? "held-out"} rows`
    : `On its own ${count(metrics.rows.train)} training rows, which flatters it`;
  return section(title,
    scoreList(metrics),
    findings(card.findings) || h("ul.findings", {}, h("li", {}, "The checks found nothing to warn about.")),
  );
}

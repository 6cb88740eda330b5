// A model in service: whether its rows have drifted, and how it scores on real outcomes.

import { get } from "./api.js";
import { panel } from "./busy.js";
import { count, counted, findings, fold, h, section } from "./dom.js";
import { fileForm } from "./fileform.js";
import { kept } from "./kept.js";
import { textField } from "./schema.js";
import { scoreList } from "./scores.js";

const PERIODS = { 1: "The last day", 7: "The last 7 days", 30: "The last 30 days", "": "All that is kept" };
const DAY_MILLISECONDS = 86_400_000;

export function monitorTab(card, schema) {
  const path = `models/${card.ref}`;
  const hasDrift = card.plots.includes("drift");
  const [drift, showDrift] = panel();
  const [live, showLive] = panel();
  const period = h("select", { name: "days", oninput: refresh }, Object.entries(PERIODS).map(([value, name]) => h("option", { value, selected: value === "7" }, name)));

  function refresh() {
    const since = new Date(period.value ? Date.now() - period.value * DAY_MILLISECONDS : 0).toISOString();
    if (hasDrift) showDrift(async (signal) => driftReport(await get(`${path}/drift?since=${since}`, signal)));
    showLive((signal) => get(`${path}/metrics?on=live&max_points=2&since=${since}`, signal).then(liveReport, noOutcomes));
  }

  async function onOutcomes(reply) {
    const { matched, unmatched } = await reply.json();
    refresh();
    return h("p", {}, `${counted(matched, "outcome")} matched an answer, and ${count(unmatched)} did not.`);
  }

  const controls = kept("monitor", h("div.row", {}, h("label", {}, "Period", period), h("button", { onclick: refresh }, "Refresh")));
  refresh();
  return [
    controls,
    section("Drift", hasDrift
      ? [drift, fold("Check a file instead", fileForm(schema, {
          path: `${path}/drift`, label: "A table to check", button: "Check", onReply: async (reply) => driftReport(await reply.json()),
        }))]
      : h("p.quiet", {}, "This version kept nothing to measure drift against. Retrain it, under Release.")),
    section("Live scores", live, fold("Add outcomes", fileForm(schema, {
      path: `models/${card.name}/outcomes`,
      label: `A table with ids and “${card.target}”`,
      extra: textField("id_column", "Id column", { required: true }),
      button: "Add",
      onReply: onOutcomes,
    }))),
  ];
}

function driftReport({ rows, drifted, score, columns }) {
  if (!rows) return h("p.quiet", {}, "This version answered no rows in this period.");
  const item = ({ name, message, drifted }) => h(drifted ? "li.alarm" : "li", {}, h("strong", {}, `${name}. `), message);
  const shifts = [...columns, { ...score, name: "The model's answers" }];
  const [moved, steady] = [true, false].map((wanted) => shifts.filter((shift) => shift.drifted === wanted));
  return [
    h("p.answer", {}, drifted ? "The rows have drifted" : "No drift found"),
    h("p.quiet", {}, `${counted(rows, "row")}, against those of training.`),
    h("ul.findings", {}, moved.map(item)),
    steady.length > 0 && fold(`${count(steady.length)} with no clear change`, h("ul.findings", {}, steady.map(item))),
  ];
}

const liveReport = (metrics) => [
  h("p.quiet", {}, `On ${counted(metrics.rows.test, "answer")} whose outcome is known.`),
  scoreList(metrics),
  findings(metrics.findings),
];

function noOutcomes(error) {
  if (error.code !== "no_outcomes") throw error;
  return h("p.quiet", {}, "No answer in this period has an outcome yet. Score rows with an id column, and add their outcomes when you know them.");
}

// Using a model: one row, a whole file, or from a program.

import { send, storedKey, upload } from "./api.js";
import { action, figure, fill, findings, h, save, section, select, table } from "./dom.js";

const WARNINGS = { imputed: "is missing, so a typical value was used", unseen_category: "has a value that training never saw", out_of_range: "is far outside what training saw" };

export function trySection(card) {
  const [example] = card.example.rows;
  const controls = card.features.map(({ name, type, levels }) => {
    if (levels) return select({}, [...new Set([...levels, example[name], ""])], example[name]);
    return type === "text" ? h("textarea", { rows: 3 }, example[name]) : h("input", { value: rounded(example[name]) });
  });
  const result = h("div", { "aria-live": "polite" });
  const onsubmit = action(result, async () => {
    const rows = [controls.map((control) => control.value)];
    fill(result, answer(card, await send("POST", "predict", { model: card.ref, rows, explain: true })));
  });
  const labels = card.features.map(({ name }, i) => h("label", {}, name, controls[i]));
  return section("Try a row", h("div.pair", {},
    h("form", { onsubmit }, h("div.fields.dense", {}, labels), h("div.row", {}, h("button.primary", {}, "Predict"))),
    result,
  ));
}

const rounded = (value) => (typeof value === "number" ? Number(value.toPrecision(12)) : value);

function answer(card, { predictions: [prediction], classes, probabilities, warnings, contributions, baseline }) {
  const chance = (label) => `“${label}”: ${(100 * probabilities[0][classes.indexOf(label)]).toFixed(1)}%`;
  const likeliest = classes?.toSorted((a, b) => probabilities[0][classes.indexOf(b)] - probabilities[0][classes.indexOf(a)]);
  return [
    h("p.answer", {}, `${card.target}: ${classes ? (prediction ?? "no answer") : figure(prediction)}`),
    classes && h("p.quiet", {}, likeliest.slice(0, 5).map(chance).join(" · ")),
    findings(warnings.map(({ column, code }) => ({ code, message: `“${column}” ${WARNINGS[code]}.` }))),
    contributions && explanation(card, contributions[0], baseline[0]),
  ];
}

function explanation(card, shares, baseline) {
  const largest = Object.entries(shares).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1])).slice(0, 8);
  const row = ([name, share]) => {
    const bar = h(share < 0 ? "span.bar.down" : "span.bar");
    bar.style.width = `${(100 * Math.abs(share)) / (Math.abs(largest[0][1]) || 1)}%`;
    return [name, (share > 0 ? "+" : "") + figure(share), bar];
  };
  const score = card.positive_class != null ? `the log-odds of “${card.positive_class}”` : card.classes ? "the likeliest class's score" : "deviance" in card.summary ? "the log of the prediction" : "the prediction";
  return [
    h("p.quiet", {}, `What moves ${score} most, from ${figure(baseline)} for an average row:`),
    table("Explanation", ["Column", "Share", ""], largest.map(row)),
  ];
}

export function fileSection(card) {
  const input = h("input", { type: "file", required: true });
  const status = h("div", { role: "status" });
  const onsubmit = action(status, async () => {
    const [file] = input.files;
    const bar = h("progress", { value: 0, "aria-label": "Upload" });
    fill(status, bar);
    const reply = await upload("predict/file", file, { model: card.ref }, (share) => (bar.value = share));
    const name = `${file.name.split(".")[0]}-scored.csv`;
    save(await reply.blob(), name);
    fill(status, h("p", {}, `Downloaded ${name}.`), findings(JSON.parse(reply.headers.get("findings"))));
  });
  return section("Score a file",
    h("form.row", { onsubmit }, h("label", {}, "A table with the model's columns", input), h("button", {}, "Score")),
    status,
  );
}

export function curlSection(card) {
  const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const key = storedKey() ? ' -H "Authorization: Bearer $FITSERVE_KEY"' : "";
  const line = `curl ${quote(new URL("predict", location.href).href)}${key} -d ${quote(JSON.stringify(card.example))}`;
  const text = h("pre", { tabindex: 0 }, line);
  const status = h("p.quiet", { role: "status" });
  const onclick = action(status, async () => {
    getSelection().selectAllChildren(text);
    await navigator.clipboard?.writeText(line); // absent on plain HTTP, except on localhost
    status.textContent = navigator.clipboard ? "Copied." : "Selected. Copy it with your keyboard.";
  });
  return section("Call it", text, h("div.row", {}, h("button", { onclick }, "Copy"), status));
}

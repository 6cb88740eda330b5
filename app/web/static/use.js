// Using a model: one row, a whole file, or from a program.

import { send, storedKey } from "./api.js";
import { action } from "./busy.js";
import { figure, fill, findings, h, save, section, select, table } from "./dom.js";
import { exportSection } from "./export.js";
import { fileForm } from "./fileform.js";
import { kept } from "./kept.js";
import { textField } from "./schema.js";

const WARNINGS = { imputed: "is missing, so a typical value was used", unseen_category: "has a value that training never saw", out_of_range: "is far outside what training saw" };
const NUMBER = /^\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?\s*$/i;

export function useTab(card, schema) {
  const [inputs, body] = rowInputs(card);
  return [trySection(card, inputs, body), curlSection(inputs, body), fileSection(card, schema), exportSection(card)];
}

/** Gives the controls, and a function for the /predict body that they hold. */
function rowInputs(card) {
  const [example] = card.example.rows;
  const controls = card.features.map(({ name, type, levels }, i) => {
    const named = { name: `column-${i}` };
    if (levels) return select(named, [...new Set([...levels, example[name], ""])], example[name]);
    return type === "text" ? h("textarea", { ...named, rows: 3 }, example[name]) : h("input", { ...named, value: rounded(example[name]) });
  });
  // As text, 1.262 would be read by the training file's decimal mark.
  const cell = ({ name, type }, i) => {
    const { value } = controls[i];
    return [name, (type === "number" || typeof example[name] === "number") && NUMBER.test(value) ? Number(value) : value];
  };
  const labels = card.features.map(({ name }, i) => h("label", {}, name, controls[i]));
  return [kept(`row:${card.ref}`, h("div.fields.dense", {}, labels)), () => ({ model: card.ref, rows: [Object.fromEntries(card.features.map(cell))] })];
}

function trySection(card, inputs, body) {
  const result = h("div", { "aria-live": "polite" });
  const onsubmit = action(result, async () => {
    const asked = body();
    const reply = await send("POST", "predict", { ...asked, explain: true });
    if (JSON.stringify(asked) !== JSON.stringify(body())) return;
    fill(result, answer(card, reply)).scrollIntoView({ block: "nearest" });
  });
  return section("Try a row", h("div.pair", {},
    h("form", { onsubmit, oninput: () => fill(result) }, inputs, h("div.row", {}, h("button.primary", {}, "Predict"))),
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

function fileSection(card, schema) {
  async function onReply(reply, file) {
    const name = `${file.name.split(".")[0]}-scored.csv`;
    save(await reply.blob(), name);
    return [h("p", {}, `Downloaded ${name}.`), findings(JSON.parse(reply.headers.get("findings")))];
  }
  const extra = textField("id_column", "Id column, to match outcomes later", { placeholder: "none" });
  return section("Score a file",
    fileForm(schema, { path: "predict/file", label: "A table with the model's columns", button: "Score", fixed: { model: card.ref }, extra, onReply }),
  );
}

function curlSection(inputs, body) {
  const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  // The key stays out of the line, which may be pasted anywhere. Without it, the shell says what to do.
  const key = storedKey() ? ' -H "Authorization: Bearer ${FITSERVE_KEY:?first run export FITSERVE_KEY=your-key}"' : "";
  const text = h("pre", { tabindex: 0 });
  const status = h("div.quiet", { role: "status" });
  function write() {
    text.textContent = `curl -sS ${quote(new URL("predict", location.href).href)}${key} -d ${quote(JSON.stringify(body()))}`;
    fill(status);
  }
  const onclick = action(status, async () => {
    getSelection().selectAllChildren(text);
    await navigator.clipboard?.writeText(text.textContent); // absent on plain HTTP, except on localhost
    status.textContent = navigator.clipboard ? "Copied." : "Selected. Copy it with your keyboard.";
  });
  inputs.addEventListener("input", write);
  write();
  return section("Call it",
    h("p.quiet", {}, "This sends the row above.", key && [" First run ", h("code", {}, "export FITSERVE_KEY=your-key"), ". On the server, ", h("code", {}, "fitserve key"), " prints it."]),
    text,
    h("div.row.level", {}, h("button", { onclick }, "Copy"), status),
  );
}

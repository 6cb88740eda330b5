// The three ways to a table: a file, an example, or one that the server has.

import { all, remove } from "./api.js";
import { action, panel } from "./busy.js";
import { count, fold, h, table, when } from "./dom.js";

/** Gives the zone, and a function that names the chosen file in it. */
export function dropZone(onFile) {
  const [title, hint] = [h("strong"), h("small")];
  const input = h("input", { type: "file", onchange: () => {
    if (input.files[0]) onFile(input.files[0]);
    input.value = "";
  } });
  const zone = h("label.drop", {
    ondragover: () => zone.classList.add("over"),
    ondragleave: () => zone.classList.remove("over"),
    ondrop: (event) => {
      zone.classList.remove("over");
      if (event.dataTransfer.files[0]) onFile(event.dataTransfer.files[0]);
    },
  }, input, title, hint);
  function showName(filename) {
    zone.classList.toggle("filled", Boolean(filename));
    title.textContent = filename ?? "Drop or choose a file";
    hint.textContent = filename ? "Drop or choose another" : "CSV, TSV, Excel, ODS, JSON, Parquet or Arrow";
  }
  return [zone, showName];
}

export const exampleButtons = (examples, onExample) =>
  h("div.row.examples", {}, h("span.quiet", {}, "Or try:"), examples.map((each) => h("button", { onclick: () => onExample(each) }, each.title)));

export function storedTables(onUse, onDelete) {
  const [list, show] = panel();
  const status = h("div");
  const row = ({ id, filename, rows, created_at }) => [
    [filename, h("small.line", {}, rows != null && `${count(rows)} rows · `, when(created_at))],
    h("button", { onclick: () => ((folded.open = false), onUse(id)) }, "Use"),
    h("button.danger", { onclick: action(status, async () => {
      if (!confirm(`Delete ${filename}? Models trained on it stay.`)) return;
      await remove(`datasets/${id}`);
      onDelete(id);
      await show(load);
    }) }, "Delete"),
  ];
  async function load(signal) {
    const datasets = await all("datasets", signal);
    return datasets.length ? table("Stored tables", ["File", "", ""], datasets.map(row)) : h("p.quiet", {}, "None yet.");
  }
  const folded = fold("Tables on the server", list, status);
  folded.addEventListener("toggle", () => folded.open && show(load));
  return folded;
}

// A model as a file, to use with no server.

import { request } from "./api.js";
import { action } from "./busy.js";
import { h, save, section, select } from "./dom.js";
import { kept } from "./kept.js";
import { textField } from "./schema.js";

const DIALECTS = ["postgres", "sqlite", "duckdb"];

export function exportSection(card) {
  const status = h("div");
  const path = `models/${card.ref}`;
  // By script, as a plain link can't send a key.
  const download = async (address, ending) => save(await (await request(address)).blob(), `${card.name}-${card.version}.${ending}`);
  const link = (label, href, ending) => h("a.button", { href, onclick: action(status, () => download(href, ending)) }, label);
  const onsubmit = action(status, () => download(`${path}/export.sql?${new URLSearchParams(new FormData(form))}`, "sql"));
  const form = h("form", { onsubmit },
    h("div.row", {}, link("Download ONNX", `${path}/export.onnx`, "onnx"), link("Download for Python", `${path}/artifact`, "joblib")),
    h("div.row.top", {},
      h("label", {}, "Database", select({ name: "dialect" }, DIALECTS)),
      textField("table", "Table to score", { value: "my_table", required: true }),
      h("button", {}, "Download SQL"),
    ),
    status,
  );
  return section("Export", h("p.quiet", {}, "Each of these predicts with no server, and includes the preprocessing."), kept("export", form));
}

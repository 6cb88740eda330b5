// A form that sends a file to a route, with the options to read it by.

import { upload } from "./api.js";
import { action, uploadBar } from "./busy.js";
import { fill, h } from "./dom.js";
import { kept } from "./kept.js";
import { readOptions } from "./preview.js";
import { valuesOf } from "./schema.js";

/** `onReply(reply, file)` gives what to show. It goes as soon as the form changes. */
export function fileForm(schema, { path, label, button, fixed = {}, extra, isOptional, onReply }) {
  const input = h("input", { type: "file", name: "file", required: !isOptional });
  const status = h("div", { role: "status" });
  const onsubmit = action(status, async () => {
    const [file] = input.files;
    const onProgress = file && uploadBar(status, file, "Working on it…");
    form.lastElementChild.inert = fields.inert = true; // or the reply could be taken for that of a later choice
    const reply = await upload(path, file, { ...valuesOf(form), ...fixed }, { onProgress }).catch((error) => {
      if (error.code === "file_changed") input.value = "";
      throw error;
    }).finally(() => (form.lastElementChild.inert = fields.inert = false));
    fill(status, await onReply(reply, file));
  });
  const fields = h("div.row.top", {}, h("label", {}, label, input), extra, h("button", {}, button));
  const form = h("form", { onsubmit, oninput: () => status.querySelector("progress") || fill(status) },
    fields,
    status,
    readOptions(schema, {}),
  );
  return kept(`file:${path}:${Object.values(fixed)}`, form);
}

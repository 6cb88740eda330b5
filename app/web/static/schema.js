// Forms made from the API's own OpenAPI document.

import { get } from "./api.js";
import { h, select } from "./dom.js";

let document_;

export async function schemas() {
  document_ ??= await get("openapi.json");
  const all = document_.components.schemas;
  const byType = Object.values(all).filter((each) => each["x-model-type"]);
  return {
    job: all.JobRequest.properties,
    reading: document_.paths["/datasets"].post.requestBody.content["multipart/form-data"].schema.properties,
    learners: Object.fromEntries(byType.map((each) => [each["x-model-type"], each])),
  };
}

const kindsOf = (schema) => (schema.anyOf ?? [schema]).filter((each) => each.type !== "null");

/** An empty field is left to the server's default, which its placeholder shows. */
export function field(name, schema, value = "") {
  const kinds = kindsOf(schema);
  const listed = kinds.map((kind) => kind.enum ?? (kind.type === "boolean" ? ["true", "false"] : null));
  const hint = schema.default == null || schema.default.length === 0 ? "" : JSON.stringify(schema.default).replace(/^"|"$|^{}$/g, "");
  const control = listed.every(Boolean) ? select({ name }, [...new Set(["", ...listed.flat()])], value) : h("input", { name, value, placeholder: hint });
  if (control.options) control.options[0].textContent = hint ? `default (${hint})` : "default";
  control.dataset.kinds = kinds.map((kind) => kind.type);
  return h("label", {}, name, control, h("small", {}, (schema.description ?? "").replaceAll("`", "")));
}

export const fields = (properties, values = {}) =>
  h("div.fields", {}, Object.entries(properties).map(([name, schema]) => field(name, schema, values[name])));

export function valuesOf(container) {
  const given = [...container.querySelectorAll("[data-kinds]")].filter((control) => control.value !== "");
  return Object.fromEntries(given.map((control) => [control.name, parse(control.value, control.dataset.kinds)]));
}

function parse(text, kinds) {
  if (kinds === "string") return text;
  if (kinds === "array" && !text.trim().startsWith("[")) return text.split(",").map((item) => item.trim());
  try {
    return JSON.parse(text);
  } catch {
    return text; // the server says what is wrong with it
  }
}

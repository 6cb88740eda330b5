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
    reading: all.ReadOptions.properties,
    learners: Object.fromEntries(byType.map((each) => [each["x-model-type"], each])),
  };
}

export const plain = (description = "") => description.replaceAll("`", "");
const kindsOf = (schema) => (schema.anyOf ?? [schema]).filter((each) => each.type !== "null");

/** An empty field is left to the server's default, which its placeholder shows. */
export function field(name, schema, value = "", label = name) {
  const kinds = kindsOf(schema);
  const listed = kinds.map((kind) => kind.enum ?? (kind.type === "boolean" ? ["true", "false"] : null));
  const hint = schema.default == null || schema.default.length === 0 ? "" : JSON.stringify(schema.default).replace(/^"|"$|^{}$/g, "");
  const control = listed.every(Boolean) ? select({ name }, [...new Set(["", ...listed.flat()])], value) : h("input", { name, value, placeholder: hint });
  if (control.options) control.options[0].textContent = hint ? `default (${hint})` : "default";
  control.dataset.kinds = kinds.map((kind) => kind.type);
  return h("label", {}, label, control, h("small", {}, plain(schema.description), control.dataset.kinds === "array" && " Put commas between them."));
}

export const textField = (name, label, properties) => h("label", {}, label, h("input", { name, "data-kinds": "string", ...properties }));

export const fields = (properties, values = {}) =>
  h("div.fields", {}, Object.entries(properties).map(([name, schema]) => field(name, schema, textOf(values[name]))));

export function valuesOf(container) {
  const given = [...container.querySelectorAll("[data-kinds]")].filter((control) => control.value !== "");
  return Object.fromEntries(given.map((control) => [control.name, valueOf(control)]));
}

/** What to type for a value. */
export function textOf(value) {
  if (!Array.isArray(value)) return String(value ?? "");
  const isPlain = value.length > 0 && value.every((item) => /^[^\s,[]([^,]*[^\s,])?$/.test(item));
  return isPlain ? value.join(", ") : JSON.stringify(value);
}

export function valueOf({ value: text, dataset: { kinds } }) {
  if (kinds === "string") return text;
  if (kinds === "array" && !text.trim().startsWith("[")) return text.split(",").map((item) => item.trim()).filter(Boolean);
  try {
    return JSON.parse(text);
  } catch {
    return text; // the server says what is wrong with it
  }
}

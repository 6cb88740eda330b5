// How a table was read, and the options that change it.

import { count, findings, fold, h, select, table } from "./dom.js";
import { fields, textOf } from "./schema.js";

const TYPES = ["number", "category", "code", "date", "time", "duration", "text"];
const MOST_COLUMNS = 200;

export function preview(dataset, onType) {
  const columns = dataset.columns.slice(0, MOST_COLUMNS);
  const heading = ({ name, type, missing }) => [
    name,
    missing > 0 && h("small", {}, ` · ${count(missing)} missing`),
    select({ "aria-label": `Type of ${name}`, onchange: ({ target }) => onType(name, target, type) }, TYPES, type),
  ];
  const rows = dataset.preview.slice(0, 6).map((row) => columns.map(({ name }) => row[name] ?? h("small", {}, "missing")));
  const shown = columns.length < dataset.columns.length ? `, of which ${columns.length} are shown` : "";
  return [
    h("h2", {}, dataset.filename),
    h("p.quiet", {}, `${count(dataset.rows)} rows and ${count(dataset.columns.length)} columns${shown}. Check each column's type.`),
    table("Preview", columns.map(heading), rows, "preview"),
    findings(dataset.findings),
  ];
}

export function readOptions(schema, options, ...after) {
  const { column_types, ...properties } = schema.reading;
  return fold("Read options", fields(properties, options), after);
}

export const differs = (form, options) => [...form.querySelectorAll("[name]")].some(({ name, value }) => value !== textOf(options[name]));

/** A column's name once its table is read in another way: the same, or if it was only renamed, that of its place. */
export function renamed(name, before, after) {
  const [old, now] = [before, after].map(({ columns }) => columns.map((column) => column.name));
  if (now.includes(name)) return name;
  const isSameSheet = before.detected.sheet === after.detected.sheet;
  return isSameSheet && old.length === now.length ? now[old.indexOf(name)] : undefined;
}

// From a file to a job: pick a table, check how it was read, and choose the model.

import { get, remove, request, send, upload } from "./api.js";
import { action, count, failure, fill, findings, h, section, select, table } from "./dom.js";
import { field, fields, schemas, valuesOf } from "./schema.js";

const TYPES = ["number", "category", "code", "date", "time", "duration", "text"];
const MOST_PREVIEW_COLUMNS = 200;

export async function trainView() {
  const [schema, examples, stored] = await Promise.all([schemas(), get("static/examples/index.json"), get("datasets?limit=20")]);
  const status = h("div", { "aria-live": "polite" });
  const preview = h("div");
  const choices = h("div");
  let current = null;

  function show(dataset, source) {
    current = { dataset, source };
    fill(status);
    fill(preview, previewSection(dataset, source, schema, read));
    const names = dataset.columns.map((column) => column.name);
    if (!source?.isReread || String(names) !== choices.dataset.names) {
      choices.dataset.names = names;
      fill(choices, modelForm(dataset, source?.target, schema, () => current.dataset.id));
    }
  }

  async function read(source) {
    const bar = h("progress", { value: 0, "aria-label": "Upload" });
    const text = h("p.quiet", {}, `Uploading ${source.file.name}…`);
    fill(status, bar, text);
    preview.inert = choices.inert = true; // a change made now would be lost
    try {
      const reply = await upload("datasets", source.file, source.options, (share) => {
        bar.value = share;
        if (share === 1) text.textContent = "Reading the table…";
      }).finally(() => (preview.inert = choices.inert = false));
      const replaced = current?.source && current.dataset.id;
      show(await reply.json(), source);
      if (replaced) await remove(`datasets/${replaced}`);
      if (source.focus) preview.querySelector(`[aria-label="${CSS.escape(source.focus)}"]`)?.focus();
    } catch (error) {
      fill(status, failure(error), !source.isReread && readOptions(source, schema, read));
      if (source.isReread && current) fill(preview, previewSection(current.dataset, current.source, schema, read));
      else fill(preview), fill(choices);
    }
  }

  const example = ({ file, title, target }) =>
    h("button", { onclick: action(status, async () => {
      const content = await (await request(`static/examples/${file}`)).blob();
      await read({ file: new File([content], file), options: {}, target });
    }) }, title);

  return [
    h("h1", {}, "Train a model"),
    h("p.quiet", {}, "Give it a table and name the column to predict. You get a served model, and an honest score."),
    section(null,
      dropZone((file) => read({ file, options: {} })),
      h("div.row", {}, h("p.quiet", {}, "Or try an example:"), examples.map(example)),
      storedTables(stored.items, status, show),
      status,
    ),
    preview,
    choices,
  ];
}

function dropZone(onFile) {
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
  }, input, h("strong", {}, "Drop a file here, or choose one"), h("small", {}, "CSV, TSV, Excel, ODS, JSON, Parquet or Arrow"));
  return zone;
}

function storedTables(datasets, status, show) {
  const row = ({ id, filename, rows }) => [
    filename,
    rows == null ? "–" : count(rows),
    h("button", { onclick: action(status, async () => show(await get(`datasets/${id}`))) }, "Use"),
    h("button.danger", { onclick: action(status, async ({ target }) => {
      if (!confirm(`Delete ${filename}? Models trained on it stay.`)) return;
      await remove(`datasets/${id}`);
      target.closest("tr").remove();
    }) }, "Delete"),
  ];
  const list = table("Stored tables", ["File", "Rows", "", ""], datasets.map(row));
  return datasets.length > 0 && h("details", {}, h("summary", {}, "Tables on the server"), list);
}

function previewSection(dataset, source, schema, read) {
  const columns = dataset.columns.slice(0, MOST_PREVIEW_COLUMNS);
  const heading = ({ name, type, missing }) => {
    const focus = `Type of ${name}`;
    const onchange = ({ target }) => {
      const column_types = { ...source.options.column_types, [name]: target.value };
      read({ ...source, isReread: true, focus, options: { ...source.options, column_types } });
    };
    return [name, missing > 0 && h("small", {}, ` · ${count(missing)} missing`), select({ "aria-label": focus, disabled: !source, onchange }, TYPES, type)];
  };
  const rows = dataset.preview.slice(0, 6).map((row) => columns.map(({ name }) => row[name] ?? h("small", {}, "missing")));
  const shown = columns.length < dataset.columns.length ? `, of which ${columns.length} are shown` : "";
  return section(dataset.filename,
    h("p.quiet", {}, `${count(dataset.rows)} rows and ${count(dataset.columns.length)} columns${shown}. Check each column's type.`),
    table("Preview", columns.map(heading), rows, "preview"),
    findings(dataset.findings),
    source && readOptions({ ...source, isReread: true, focus: null }, schema, read),
  );
}

function readOptions(source, schema, read) {
  const { file, column_types, ...properties } = schema.reading;
  const values = Object.fromEntries(Object.entries(source.options).map(([name, value]) => [name, String(value)]));
  const onsubmit = (event) => {
    event.preventDefault();
    read({ ...source, options: { column_types: source.options.column_types ?? {}, ...valuesOf(event.target) } });
  };
  const form = h("form", { onsubmit }, fields(properties, values), h("div.row", {}, h("button", {}, "Read again")));
  return h("details", {}, h("summary", {}, "Read options"), form);
}

function modelForm(dataset, target, schema, datasetId) {
  const { target: _, dataset_id, wait, hyperparameters, model_type, name, ...others } = schema.job;
  const names = dataset.columns.map((column) => column.name);
  const targets = select({ name: "target" }, names, target ?? names.at(-1));
  const tuning = h("details", { hidden: true, open: true });
  const types = select({ name: "model_type", onchange: () => {
    const learner = schema.learners[types.value];
    tuning.hidden = !learner;
    fill(tuning, learner && [h("summary", {}, "Hyperparameters"), h("p.quiet", {}, learner.description.replaceAll("`", "")), fields(learner.properties)]);
  } }, model_type.enum);
  const main = h("div.fields", {},
    h("label", {}, "Column to predict", targets),
    h("label", {}, "Model type", types, h("small", {}, model_type.description.replaceAll("`", ""))),
    field("name", name),
  );
  main.lastChild.firstChild.textContent = "Name";
  const more = h("details", {}, h("summary", {}, "Columns, split and search"), fields(others));
  const status = h("div");
  const onsubmit = action(status, async () => {
    const body = { ...valuesOf(main), ...valuesOf(more), hyperparameters: valuesOf(tuning) };
    // A mistake in the request shows within a moment, and here it can be mended in place.
    const job = await send("POST", "jobs", { ...body, dataset_id: datasetId(), target: targets.value, model_type: types.value, wait: 1 });
    location.hash = job.model ? `#/models/${job.model}` : `#/jobs/${job.id}`;
  });
  return section("Choose the model", h("form", { onsubmit }, main, tuning, more, status, h("div.row.pinned", {}, h("button.primary", {}, "Train"))));
}

// From a file to a job: pick a table, check how it was read, and train on it.

import { get, remove, request, send, upload } from "./api.js";
import { action, turns, uploadBar } from "./busy.js";
import { fill, h, section } from "./dom.js";
import { forget, kept, recall, remember } from "./kept.js";
import { dropZone, exampleButtons, storedTables } from "./picker.js";
import { differs, preview, readOptions, renamed } from "./preview.js";
import { clearProblems, showProblem } from "./problems.js";
import { schemas, valuesOf } from "./schema.js";
import { settingsForm } from "./settings.js";

const namesOf = (dataset) => dataset?.columns.map((column) => column.name) ?? [];
let desk;

/** It is built once, so that an upload goes on while the user looks elsewhere. */
export async function trainView() {
  desk ??= await buildDesk();
  requestAnimationFrame(desk.onShown);
  return desk.content;
}

async function buildDesk() {
  // The last call asks for any key now, rather than after a long upload.
  const [schema, examples] = await Promise.all([schemas(), get("static/examples/index.json"), get("datasets?limit=1")]);
  const [pickStatus, readStatus, trainStatus] = [1, 2, 3].map(() => h("div", { "aria-live": "polite" }));
  const [unread, choices, rows, options] = [1, 2, 3, 4].map(() => h("div"));
  const tableSection = section(null, rows, readStatus, options);
  const [zone, showName] = dropZone(chooseFile);
  const nextTurn = turns();
  let dataset = null;
  let settings;

  /** `isSpare`: this page made it and no job has used it, so it can go once it is replaced. */
  function adopt(next, isSpare) {
    const last = recall("table");
    if (next && last.isSpare && last.id !== next.id) discard(last.id);
    if (next && last.id !== next.id) forget("train:reading");
    if (next) remember("table", { id: next?.id, isSpare: isSpare || (last.isSpare && last.id === next?.id) });
    dataset = next;
    stored.open = false; // its list is out of date, and is fetched again when it is opened
    tableSection.hidden = !dataset;
    showName(dataset?.filename);
    fill(rows, dataset && preview(dataset, changeType));
    const wasOpen = options.querySelector("details")?.open;
    const again = h("div.row", {}, h("button", {}, "Read again"));
    fill(options, dataset && kept("train:reading", h("form", { onsubmit: action(readStatus, reread) }, readOptions(schema, dataset.options, again))));
    if (dataset && wasOpen) options.querySelector("details").open = true;
  }

  function showTable(next, isSpare) {
    adopt(next, isSpare);
    settings = settingsForm(schema, namesOf(dataset), trainStatus, action(trainStatus, train));
    fill(choices, settings.form);
  }

  /** Nothing can be changed meanwhile, as the change would be lost. A later choice ends this one. */
  async function reading(load) {
    const signal = nextTurn();
    choices.inert = tableSection.inert = true;
    try {
      return await load(signal);
    } finally {
      signal.throwIfAborted();
      choices.inert = tableSection.inert = false;
      fill(pickStatus);
    }
  }

  const choose = (load, { isSpare, target, onFailure }) => action(pickStatus, async () => {
    fill(pickStatus, h("progress", { "aria-label": "Reading" })).scrollIntoView({ block: "nearest" });
    unread.inert = true;
    const next = await reading(load).catch((error) => {
      if (error.name === "AbortError") throw error;
      showTable(null); // or Train would use the table before
      fill(unread, onFailure?.()).inert = false;
      throw error;
    });
    fill(unread);
    // Settings name columns, so they are kept only for a table that has the same ones.
    if (String(namesOf(next)) !== recall("train:settings").columns) forget("train:");
    remember("train:settings", { columns: String(namesOf(next)), ...(target && { target }) });
    forget("train:job");
    showTable(next, isSpare);
  })();

  async function store(file, given, signal) {
    const onProgress = uploadBar(pickStatus, file, "Reading the table…");
    return (await upload("datasets", file, given, { signal, onProgress })).json();
  }

  function chooseFile(file, given = {}) {
    const onsubmit = (event) => (event.preventDefault(), chooseFile(file, valuesOf(event.target)));
    const onFailure = () => h("form", { onsubmit }, readOptions(schema, given, h("div.row", {}, h("button", {}, "Read again"))));
    return choose((signal) => store(file, given, signal), { isSpare: true, onFailure });
  }

  const chooseExample = ({ file, target }) => choose(async (signal) => {
    const blob = await (await request(`static/examples/${file}`, { signal })).blob();
    return store(new File([blob], file), {}, signal);
  }, { isSpare: true, target });

  const chooseStored = (id) => choose((signal) => get(`datasets/${id}`, signal), {});

  async function reread(newTypes = {}) {
    const [before, typed] = [dataset, valuesOf(options)];
    const types = Object.entries({ ...before.options.column_types, ...newTypes });
    fill(readStatus, h("progress", { "aria-label": "Reading" }));
    const next = await reading(async (signal) => {
      const read = (more) => send("POST", `datasets/${before.id}/reread`, { ...typed, ...more }, signal);
      if (!types.length) return read();
      // Other options may rename the columns that the types are for.
      const named = differs(options, before.options) ? await read() : before;
      if (named !== before) discard(named.id);
      const carried = types.map(([name, type]) => [renamed(name, before, named), type]);
      return read({ column_types: Object.fromEntries(carried.filter(([name]) => name != null)) });
    }).finally(() => fill(readStatus));
    adopt(next, true);
    remember("train:settings", { columns: String(namesOf(next)) });
    settings.offer(namesOf(next), renamed(settings.target(), before, next));
  }

  async function changeType(name, control, oldType) {
    const { scrollLeft } = rows.querySelector(".scroll");
    const type = control.value;
    await action(readStatus, () => reread({ [name]: type }).finally(() => (control.value = oldType)))();
    if (!dataset || content.querySelector(".error, .question")) return;
    rows.querySelector(".scroll").scrollLeft = scrollLeft;
    rows.querySelector(`[aria-label="${CSS.escape(control.ariaLabel)}"]`)?.focus();
  }

  async function train() {
    if (differs(options, dataset.options)) await reread();
    if (!settings.form.reportValidity()) return;
    remember("table", { isSpare: false });
    const asked = { ...settings.values(), dataset_id: dataset.id };
    const job = await send("POST", "jobs", { ...asked, wait: 1 });
    if (asked.dataset_id !== dataset?.id) return; // the user has moved on to another table
    remember("train:job", { id: job.id });
    if (content.isConnected) location.hash = job.model ? `#/models/${job.model}` : `#/jobs/${job.id}`;
  }

  /** A job from this form that failed later is answered here, like one that failed at once. */
  function onShown() {
    const { problem } = recall("train:job");
    if (!problem || !content.isConnected) return;
    forget("train:job");
    showProblem(trainStatus, problem, () => settings.button.click());
  }

  function onDeleted(id) {
    if (id !== dataset?.id) return;
    forget("table");
    clearProblems(trainStatus);
    showTable(null);
  }

  const stored = storedTables(chooseStored, onDeleted);
  const content = h("div.scope", {},
    h("h1", {}, "Train a model"),
    h("p.quiet", {}, "Give it a table and name the column to predict. You get a served model, and an honest score."),
    section(null, zone, exampleButtons(examples, chooseExample), pickStatus, unread, choices),
    tableSection,
    stored,
  );
  const { id } = recall("table");
  const isGone = (error) => (error.status === 404 ? null : Promise.reject(error));
  const last = id ? await get(`datasets/${id}`).catch(isGone) : null;
  if (!last) forget("table");
  showTable(last);
  return { content, onShown };
}

/** Tidying is not the user's work, so its failure is no news to them. */
const discard = (id) => remove(`datasets/${id}`).catch(() => {});

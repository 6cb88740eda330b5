// A running job: its progress, through any break in the connection.

import { errorOf, events, get, send } from "./api.js";
import { action, pause } from "./busy.js";
import { curve } from "./curve.js";
import { failure, fill, h, section, words } from "./dom.js";
import { recall, remember } from "./kept.js";

const RECONNECT_MILLISECONDS = 1000;

export async function jobView([id], signal) {
  const job = await get(`jobs/${id}`);
  const bar = h("progress", { "aria-label": "Training" });
  const stage = h("p", { role: "status" });
  const chart = h("div");
  const status = h("div");
  const cancel = h("button", { onclick: action(status, () => send("POST", `jobs/${id}/cancel`)) }, "Cancel");

  function say(text, progress) {
    stage.textContent = text;
    if (progress) bar.value = progress;
    else bar.removeAttribute("value");
  }

  const showState = ({ status, stage, progress }) => say(status === "queued" ? "Waiting for a free worker…" : words(stage ?? status), progress);

  function end({ model, error }) {
    if (model) return location.replace(`#/models/${model}`);
    const isFromForm = recall("train:job").id === id;
    if (error && isFromForm) {
      remember("train:job", { problem: { code: error.code, message: errorOf(error).message } });
      return location.replace("#/");
    }
    bar.hidden = cancel.hidden = true;
    stage.textContent = error ? "The job failed." : "The job was cancelled.";
    const back = isFromForm ? h("a.button", { href: "#/" }, "Train again") : h("button", { onclick: () => history.back() }, "Go back");
    fill(status, error && failure(errorOf(error)), h("div.row", {}, back));
  }

  /** Gives the ended job, or nothing if the stream stops first. Each stream starts from the beginning. */
  async function listen() {
    const epochs = [];
    let frame = 0;
    for await (const [name, data] of events(`jobs/${id}/events`, signal)) {
      if (name === "end") return data;
      if (name === "progress") showState(data);
      if (name === "epoch") {
        epochs.length = data.epoch - 1;
        epochs.push(data);
        frame ||= requestAnimationFrame(() => ((frame = 0), fill(chart, curve(epochs))));
      }
    }
  }

  async function follow() {
    while (!signal.aborted) {
      let refusal;
      const ended = await listen().catch((error) => void (refusal = error.status < 429 && error));
      if (ended) return signal.aborted || end(ended);
      if (refusal) {
        say("The job can't be followed.");
        return fill(status, failure(refusal), h("button", { onclick: () => (fill(status), follow()) }, "Try again"));
      }
      say("The server can't be reached. The job is kept. Reconnecting…");
      fill(chart);
      await pause(RECONNECT_MILLISECONDS);
    }
  }

  showState(job);
  follow();
  return [h("h1", {}, `Training ${job.name}`), section(null, stage, bar, chart, status, h("div.row", {}, cancel))];
}

// A running job: its progress and its live learning curve.

import { events, get, send } from "./api.js";
import { action, failure, figure, fill, h, section, words } from "./dom.js";

export async function jobView(id, signal) {
  const job = await get(`jobs/${id}`);
  const bar = h("progress", { value: job.progress, "aria-label": "Training" });
  const stage = h("p", { role: "status" }, words(job.status));
  const chart = h("div");
  const status = h("div");
  const cancel = h("button", { onclick: action(status, () => send("POST", `jobs/${id}/cancel`)) }, "Cancel");

  function end({ model, error }) {
    if (model) return location.replace(`#/models/${model}`);
    bar.hidden = cancel.hidden = true;
    stage.textContent = error ? "The job failed." : "The job was cancelled.";
    fill(status, error && failure({ message: error.detail }), h("p", {}, h("a", { href: "#/" }, "Train again")));
  }

  async function follow() {
    const epochs = [];
    let frame = 0;
    for await (const [name, data] of events(`jobs/${id}/events`, signal)) {
      if (name === "end") return end(data);
      if (name === "progress") {
        bar.value = data.progress;
        stage.textContent = words(data.stage ?? data.status);
      } else if (name === "epoch") {
        epochs.length = data.epoch - 1;
        epochs.push(data);
        frame ||= requestAnimationFrame(() => ((frame = 0), fill(chart, curve(epochs))));
      }
    }
    throw new Error("The server stopped. The job is kept: reload once the server is back.");
  }

  follow().catch((error) => signal.aborted || fill(status, failure(error)));
  return [h("h1", {}, `Training ${job.name}`), section(null, stage, bar, chart, status, h("div.row", {}, cancel))];
}

function svg(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const attribute of Object.entries(attributes)) element.setAttribute(...attribute);
  return fill(element, children);
}

function curve(epochs) {
  const last = epochs.at(-1);
  const step = Math.ceil(epochs.length / 400);
  const points = epochs.filter((each, i) => i % step === 0 || each === last);
  const series = ["loss", "val_loss"].filter((name) => last[name] != null);
  const top = Math.max(...points.flatMap((each) => series.map((name) => each[name]))) || 1;
  const place = (each, name) => `${60 + (480 * (each.epoch - 1)) / Math.max(last.epoch - 1, 1)},${190 - (175 * each[name]) / top}`;
  const heldOut = last.val_loss == null ? "" : `, ${figure(last.val_loss)} on held-out rows (orange)`;
  return [
    svg("svg", { class: "curve", viewBox: "-15 -5 565 225", role: "img", "aria-label": "Loss by epoch" },
      svg("path", { d: "M60 10V190H540" }),
      svg("text", { x: 54, y: 20, "text-anchor": "end" }, figure(top)),
      svg("text", { x: 54, y: 193, "text-anchor": "end" }, "0"),
      svg("text", { x: 540, y: 208, "text-anchor": "end" }, `epoch ${last.epoch}`),
      series.map((name) => svg("polyline", { class: name, points: points.map((each) => place(each, name)).join(" ") })),
    ),
    h("p.quiet", {}, `Loss: ${figure(last.loss)} on training rows${heldOut}.`),
  ];
}

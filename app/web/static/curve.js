// The learning curve of a running job.

import { figure, fill, h } from "./dom.js";

function svg(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const attribute of Object.entries(attributes)) element.setAttribute(...attribute);
  return fill(element, children);
}

export function curve(epochs) {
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

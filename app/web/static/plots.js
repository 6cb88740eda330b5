// Plots. Each costs the server a worker's time, so it is asked for only once it is on the screen.

import { request } from "./api.js";
import { panel } from "./busy.js";
import { h } from "./dom.js";

/** Gives the plot's place, and functions that draw it again with other parameters, and that mark it as old. */
export function plot(card, kind, parameters = {}) {
  const [place, show] = panel("div.drawing");
  const watcher = new IntersectionObserver((entries) => {
    if (!entries.at(-1).isIntersecting) return;
    watcher.disconnect();
    show(draw);
  });

  async function draw(signal) {
    const narrow = ["features", "effects"].includes(kind) && innerWidth < 700 && { per_row: 1 };
    const reply = await request(`models/${card.ref}/plots/${kind}.svg?${new URLSearchParams({ ...parameters, ...narrow })}`, { signal });
    const src = URL.createObjectURL(await reply.blob());
    return h("img.plot", { src, alt: `The ${kind} plot`, onload: () => URL.revokeObjectURL(src) });
  }

  function redraw(changed) {
    parameters = changed;
    outdate();
    watcher.observe(place);
  }

  /** Ends any request, and looks busy until it is drawn again. */
  function outdate() {
    show(() => new Promise(() => {}));
    watcher.disconnect();
  }

  redraw(parameters);
  return [place, redraw, outdate];
}

import { turns } from "./busy.js";
import { modelsView } from "./catalogue.js";
import { compareView } from "./compare.js";
import { failure, fill, h } from "./dom.js";
import { jobView } from "./job.js";
import { modelView } from "./model.js";
import { trainView } from "./train.js";

const ROUTES = [
  [/^(?:#\/?)?$/, trainView],
  [/^#\/jobs\/(\w+)$/, jobView],
  [/^#\/models$/, modelsView],
  [/^#\/models\/([\w.:-]+)(\/use|\/monitor|\/release)?$/, modelView],
  [/^#\/compare\/([\w.:,-]+)$/, compareView],
];
const main = document.querySelector("main");
const nextTurn = turns();

async function show() {
  const signal = nextTurn();
  const [pattern, view] = ROUTES.find(([each]) => each.test(location.hash)) ?? [];
  const tab = /^#\/(models|compare)/.test(location.hash) ? "#/models" : "#/";
  for (const link of document.querySelectorAll("header nav a")) link.ariaCurrent = link.hash === tab ? "page" : null;
  fill(main, h("div.panel", { role: "status", "aria-busy": "true", "aria-label": "Loading" }));
  let content;
  try {
    if (!view) throw new Error("There is no such page.");
    content = await view(pattern.exec(location.hash).slice(1), signal);
  } catch (error) {
    content = [h("h1", {}, "This can't be shown"), failure(error), h("a", { href: "#/models" }, "Go to the models")];
  }
  if (signal.aborted) return;
  fill(main, content).focus({ preventScroll: true });
  scrollTo(0, 0);
  document.title = `${main.querySelector("h1").firstChild.textContent} · fitserve`;
}

addEventListener("hashchange", show);
// A file dropped beside the target must not replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
show();

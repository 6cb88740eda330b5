// Work that takes time: it looks busy, the last request wins, and a failure is shown.

import { failure, fill, h } from "./dom.js";
import { clearProblems, showProblem } from "./problems.js";

/** A handler that marks its button as busy, and shows any failure in or near `place`. */
export function action(place, work) {
  async function run(button) {
    if (button?.ariaBusy) return;
    if (button) button.ariaBusy = "true";
    clearProblems(place);
    try {
      await work();
    } catch (error) {
      if (error.name !== "AbortError") showProblem(place, error, () => run(button));
    } finally {
      if (button) button.ariaBusy = null;
    }
  }
  return (event) => {
    event?.preventDefault();
    return run(event?.submitter ?? event?.target.closest("button, a"));
  };
}

/** Gives a function whose every call aborts the signal of the call before. */
export function turns() {
  let turn = new AbortController();
  return () => {
    turn.abort();
    return (turn = new AbortController()).signal;
  };
}

/** A place for content that `load(signal)` makes. Until it comes, what was there is marked as old. */
export function panel(kind = "div") {
  const place = h(`${kind}.panel`);
  const nextTurn = turns();
  async function show(load) {
    const signal = nextTurn();
    place.ariaBusy = "true";
    const again = h("button", { type: "button", onclick: () => show(load) }, "Try again");
    const content = await load(signal).catch((error) => [failure(error), !(error.status < 429) && again]);
    if (!signal.aborted) fill(place, content).ariaBusy = null;
  }
  return [place, show];
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Shows an upload in `place`, and gives the function that moves its bar. */
export function uploadBar(place, file, afterwards) {
  const bar = h("progress", { value: 0, "aria-label": "Upload" });
  const text = h("p.quiet", {}, `Uploading ${file.name}…`);
  fill(place, bar, text);
  return (share) => {
    bar.value = share;
    if (share < 1) return;
    bar.removeAttribute("value");
    text.textContent = afterwards;
  };
}

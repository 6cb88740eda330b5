// Shows a failure where the user is looking: beside the field at fault, or as a question with its answers.

import { failure, fill, h } from "./dom.js";
import { enter, unfold } from "./kept.js";
import { textOf, valueOf } from "./schema.js";

/** By a problem's code: the field that settles it, and the value that each answer gives that field. */
const QUESTIONS = {
  ambiguous_task: { name: "task", answers: () => ({ "Predict classes": "classification", "Predict a number": "regression" }) },
  ambiguous_date: { name: "date_order", answers: () => ({ "The day is first": "dmy", "The month is first": "mdy" }) },
  ambiguous_number: { name: "decimal", answers: () => ({ "1.5 is one and a half": ".", "1,5 is one and a half": "," }) },
  sentinel_value: {
    name: "na_values",
    answers(message, control) {
      const [, code] = /na_values=(\S+);/.exec(message);
      const listed = control.value ? valueOf(control) : [];
      return { [`${code} means missing`]: textOf([...listed, code]), [`${code} is a real value`]: textOf(listed) };
    },
  },
};
// The buttons take the place of the sentence that tells a program what to send.
const INSTRUCTION = / (Set (task|date_order|decimal)\b|If it means missing).*$/;

const scopeOf = (place) => place.closest(".scope") ?? place.closest("form") ?? place;

export function clearProblems(place) {
  for (const shown of scopeOf(place).querySelectorAll(".error, .question")) shown.remove();
  for (const control of scopeOf(place).querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
}

export function showProblem(place, error, retry) {
  clearProblems(place);
  fill(place);
  const controls = [...scopeOf(place).querySelectorAll("label [name]")];
  const question = QUESTIONS[error.code];
  const settling = controls.find(({ name }) => name === question?.name);
  const blamed = controls.find(({ name }) => name === error.field) ?? named(controls, error.message);
  if (settling) {
    const answers = Object.entries(question.answers(error.message, settling));
    const choices = answers.map(([label, value]) => [label, () => (enter(settling, value), unfold(settling), retry())]);
    ask(place, error.message.replace(INSTRUCTION, ""), choices);
  } else if (blamed) {
    blamed.ariaInvalid = "true";
    blamed.closest("label").append(failure(error));
    unfold(blamed);
    bringToView(blamed);
  } else {
    fill(place, failure(error)).scrollIntoView({ block: "nearest" });
  }
}

export function ask(place, text, choices) {
  const buttons = choices.map(([label, onclick]) => h("button", { type: "button", onclick }, label));
  const question = h("div.question", { role: "alert", tabindex: -1 }, h("p", {}, text), h("div.row", {}, buttons));
  bringToView(fill(place, question).firstChild);
}

function bringToView(element) {
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block: "center" });
}

/** The control that a message is about. A plain word counts only where it can't be mere prose. */
function named(controls, message) {
  const marked = /(?:field|hyperparameter) '(\w+)'|^(?:The (target) )|^([a-z]\w*|C)\b/.exec(message) ?? [];
  const unquoted = message.replaceAll(/'[^']*'/g, "");
  const names = [...marked.slice(1), ...(unquoted.match(/\b[a-z]+_[a-z_]+\b|(?<=\b[Ss]et )\w+|\w+(?==)/g) ?? [])];
  return names.map((name) => controls.find((control) => control.name === name)).find(Boolean);
}

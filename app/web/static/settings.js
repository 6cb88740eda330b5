// What to train: a target and one button, with all else folded away.

import { fill, fold, h, select } from "./dom.js";
import { enter, kept, unfold } from "./kept.js";
import { field, fields, plain, valuesOf } from "./schema.js";

export function settingsForm(schema, names, status, onsubmit) {
  const { target, dataset_id, dataset_ids, wait, hyperparameters, model_type, name, ...others } = schema.job;
  const targets = select({ name: "target", required: true, disabled: !names.length }, names, names.at(-1));
  const types = select({ name: "model_type", oninput: showTuning }, model_type.enum);
  const button = h("button.primary", { disabled: !names.length }, "Train");
  const tuning = h("div", { oninput: (event) => event.stopPropagation() }); // kept apart, for each model type
  const basics = h("div.fields", {},
    h("label", {}, "Model type", types, h("small", {}, plain(model_type.description))),
    field("name", name, "", "Name"),
  );
  const more = fold("Columns, split and search", fields(others));
  const form = kept("train:settings", h("form", { onsubmit },
    h("div.row.pinned", {}, h("label.target", {}, "Column to predict", targets), button),
    status,
    h("div", { hidden: !names.length }, fold("Model and settings", basics, tuning, more)),
  ));

  function showTuning() {
    const learner = schema.learners[types.value];
    fill(tuning, learner && [h("h3", {}, "Hyperparameters"), h("p.quiet", {}, plain(learner.description))]);
    if (!learner) return;
    tuning.append(kept(`train:tuning:${types.value}`, fields(learner.properties)));
    unfold(tuning);
  }

  showTuning();
  return {
    form,
    button,
    target: () => targets.value,
    values: () => ({ ...valuesOf(basics), ...valuesOf(more), hyperparameters: valuesOf(tuning), target: targets.value, model_type: types.value }),
    offer(columns, chosen) {
      fill(targets, [...select({}, columns).options]);
      enter(targets, chosen ?? "");
    },
  };
}

// A name's aliases: where each points, how it got there, and the form that moves one.

import { all, remove, send } from "./api.js";
import { action, panel } from "./busy.js";
import { fill, fold, h, modelLink, section, table, tags, when } from "./dom.js";
import { kept } from "./kept.js";
import { ask } from "./problems.js";
import { textField } from "./schema.js";

const ALIAS = /^[A-Za-z][\w-]{0,63}$/;

export function aliasSection(card, headingTags) {
  const path = (alias) => `models/${card.name}/aliases/${alias}`;
  const [list, show] = panel();
  const status = h("div", { role: "status" });
  const field = textField("alias", "Alias", { value: "prod", required: true });

  async function load(signal) {
    const versions = await all(`models?name=${card.name}`, signal);
    fill(headingTags, tags(versions.find(({ ref }) => ref === card.ref)?.aliases ?? []));
    return Promise.all(versions.flatMap(({ aliases, ref }) => aliases.map(async (alias) => entry(alias, ref, await all(`${path(alias)}/history`, signal)))));
  }

  function entry(alias, ref, moves) {
    const previous = moves[0]?.previous;
    const row = ({ created_at, version, previous, forced }) => [when(created_at), previous ?? "–", [version ?? "removed", forced && tags(["forced"])]];
    return h("div.entry", {},
      h("div.row.level", {},
        h("p.grow", {}, h("strong", {}, `${card.name}:${alias}`), " serves ", modelLink(ref)),
        previous != null && h("button", { onclick: action(status, () => move(alias, previous)) }, `Go back to version ${previous}`),
        h("button.danger", { "aria-label": `Remove ${alias}`, onclick: action(status, () => drop(alias)) }, "Remove"),
      ),
      moves.length > 0 && fold("History", table(`History of ${alias}`, ["When", "From version", "To version"], moves.map(row))),
    );
  }

  async function move(alias, version, force = false) {
    if (!ALIAS.test(alias)) throw Object.assign(new Error("Start with a letter, and use up to 64 letters, digits, “_” and “-”."), { field: "alias" });
    try {
      const moved = await send("PUT", path(alias), { version, force });
      fill(status, h("p", {}, `${moved.ref} now serves version ${version}.`));
    } catch (error) {
      if (error.code !== "breaking_change") throw error;
      return ask(status, error.message.replace(", then send force=true", " first"), [
        ["Move it anyway", action(status, () => move(alias, version, true))],
        ["Leave it", () => fill(status)],
      ]);
    }
    await show(load);
  }

  async function drop(alias) {
    if (!confirm(`Remove ${card.name}:${alias}? Its callers will get errors.`)) return;
    await remove(path(alias));
    fill(status, h("p", {}, `${card.name}:${alias} is removed.`));
    await show(load);
  }

  show(load);
  const onsubmit = action(status, () => move(field.querySelector("input").value.trim(), card.version));
  return section("Aliases",
    h("p.quiet", {}, `Callers of an alias, such as ${card.name}:prod, get whichever version it points at.`),
    list,
    kept(`alias:${card.name}`, h("form", { onsubmit }, h("div.row.top", {}, field, h("button.primary", {}, "Point it here")), status)),
  );
}

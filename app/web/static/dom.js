// Small builders. Text only ever becomes text nodes, so a user's words can't become markup.

export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export const section = (title, ...children) => h("section", {}, title && h("h2", {}, title), children);
export const failure = (error) => h("p.error", { role: "alert" }, error.message);
export const modelLink = (ref) => h("a", { href: `#/models/${ref}` }, ref);
export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const fold = (summary, ...children) => h("details", {}, h("summary", {}, summary), children);
export const tags = (names) => names.map((name) => h("span.tag", {}, name));
export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const words = (code) => code[0].toUpperCase() + code.slice(1).replaceAll("_", " ");

export function figure(number) {
  if (number == null) return "–";
  const size = Math.abs(number);
  if (size >= 1e12 || (size > 0 && size < 1e-3)) return number.toExponential(1);
  return size >= 1000 ? count(Math.round(number)) : number.toFixed(size >= 100 ? 1 : 3);
}

export function table(label, head, rows, kind = "figures") {
  const line = ([first, ...rest]) => h("tr", {}, h("th", { scope: "row" }, first), rest.map((cell) => h("td", {}, cell)));
  const header = h("thead", {}, h("tr", {}, head.map((name) => h("th", { scope: "col" }, name))));
  const body = h(`table.${kind}`, {}, header, h("tbody", {}, rows.map(line)));
  return h("div.scroll", { role: "region", tabindex: 0, "aria-label": label }, body);
}

export function select(properties, choices, chosen) {
  const option = (choice) => h("option", { value: choice, selected: choice === chosen }, choice);
  return h("select", properties, choices.map(option));
}

const NOTES = /^(id_column|counted_cases|free_text|empty_column|no_header|title_rows|units_row|blank_rows|renamed_columns|other_sheets|merged_spellings|pooled_levels|constant_column|grouped_rows|time_order|inherited_threshold|seen_rows)$/;

export function findings(list) {
  const item = ({ code, message }) =>
    h(NOTES.test(code) ? "li" : "li.alarm", {}, h("strong", {}, `${words(code)}. `), message);
  return list.length > 0 && h("ul.findings", {}, list.map(item));
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// What the user has typed or chosen. It lasts as long as the tab does, through Back and reload.

const PREFIX = "fitserve:";

export const recall = (key) => JSON.parse(sessionStorage.getItem(PREFIX + key)) ?? {};
export const remember = (key, values) => sessionStorage.setItem(PREFIX + key, JSON.stringify({ ...recall(key), ...values }));

export function forget(start) {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(PREFIX + start)) sessionStorage.removeItem(key);
}

/** Puts back what was typed in `container`, in plain sight, and keeps what is typed from now on. */
export function kept(key, container) {
  const typed = recall(key);
  for (const control of container.querySelectorAll("[name]:not([type=file])")) {
    const value = typed[control.name] ?? control.value;
    const isOffered = !control.options || [...control.options].some((option) => option.value === value);
    if (value === control.value || !isOffered) continue;
    control.value = value;
    unfold(control);
  }
  container.addEventListener("input", ({ target }) => target.type === "file" || remember(key, { [target.name]: target.value }));
  return container;
}

export function unfold(element) {
  for (let fold = element; (fold = fold.parentElement?.closest("details")); ) fold.open = true;
}

export function enter(control, value) {
  control.value = value;
  control.dispatchEvent(new Event("input", { bubbles: true }));
}

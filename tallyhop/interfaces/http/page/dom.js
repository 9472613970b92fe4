// Build elements. Strings become text nodes, so nothing from a document is ever read as markup.

export const byId = (id) => document.getElementById(id);

/** `element("p.note", {title: "…"}, "text", child)`. Properties that start with `on` are listeners. */
export function element(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(made.style, value);
    else if (value !== false && value != null) made.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) made.append(child);
  return made;
}

export function number(value) {
  const digits = Math.abs(value) < 1 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 4 };
  return value.toLocaleString("en", digits);
}

export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

const COUNTED_UNITS = /^(second|minute|hour|day|week|month|year|tonne|mile|litre|gallon)$/;

export function figure(value, unit) {
  if (value == null) return "";
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (typeof value !== "number") return value;
  if (!unit) return Number.isInteger(value) && Math.abs(value) < 10000 ? String(value) : number(value); // may be a year
  return COUNTED_UNITS.test(unit) ? counted(value, unit) : `${number(value)}${unit === "%" ? "" : " "}${unit}`;
}

/** Without the sentences that speak to someone at a terminal. */
export const forThePage = (text) =>
  text
    .split(/(?<=\.) /)
    .filter((sentence) => !/(?:^|[ (`])--[a-z]|`tallyhop |\/v1\//.test(sentence))
    .join(" ");

export const sqlName = (name) => `"${name.replaceAll('"', '""')}"`;

/** A listener whose failure is shown in `place`. */
export const showingErrors = (place, work) => async (event) => {
  place.querySelector(":scope > .error")?.remove();
  try {
    await work(event);
  } catch (error) {
    if (error.name !== "AbortError") place.append(element("p.error", { role: "alert" }, error.message));
  }
};

/** Opens a dialog, which leaves the page when it is closed. */
export function openDialog(title, body, size = "large") {
  const close = element("button.quiet", { onclick: () => dialog.close() }, "Close");
  const head = element("header", {}, element("h2", {}, title), close);
  const dialog = element(`dialog.sheet.${size}`, { "aria-label": title, onclose: () => dialog.remove() }, head, body);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

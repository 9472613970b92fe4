// A sortable table of an answer's rows.

import { element, figure, number } from "./dom.js";

const PAGE = 20; // rows drawn at first; sorting and the CSV always take them all
const MOST_MARKS = 4;
const alphabet = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });

function compare(a, b) {
  return typeof a === "number" && typeof b === "number" ? a - b : alphabet.compare(String(a), String(b));
}

export function tableView(items, valueTitle, cite) {
  const hasValues = items.some((item) => item.value !== null);
  const valueClass = items.every((item) => typeof (item.value ?? 0) === "number") ? ".numeric" : "";
  const body = element("tbody");
  const more = element("button.quiet.more", { onclick: () => draw(shown * 10) });
  let rows = items;
  let shown;

  function rowView({ name, value, unit, citations }) {
    const quote = citations.length === 1 || citations.length === 2 ? cite.quote(citations.at(-1)) : "";
    const rest = citations.length - MOST_MARKS;
    return element(
      "tr",
      {},
      element("th", { scope: "row" }, name),
      hasValues && element(`td${valueClass}`, {}, figure(value, unit)),
      element(
        "td",
        {},
        element(
          "div.cited",
          {},
          citations.slice(0, MOST_MARKS).map((n) => cite(n)),
          element("span", {}, rest > 0 ? `and ${number(rest)} more` : quote),
        ),
      ),
    );
  }

  function draw(count) {
    shown = count;
    body.replaceChildren(...rows.slice(0, shown).map(rowView));
    more.hidden = shown >= rows.length;
    more.textContent = `Show more (${number(Math.max(rows.length - shown, 0))} left)`;
  }

  function sortable(selector, title, key) {
    const cell = element(selector, { scope: "col" }, element("button", { onclick: sort }, title));
    function sort() {
      const sign = cell.ariaSort === "ascending" ? -1 : 1;
      for (const other of cell.parentElement.children) other.removeAttribute("aria-sort");
      cell.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      rows = items.toSorted((a, b) => (a[key] === null) - (b[key] === null) || sign * compare(a[key], b[key]));
      draw(shown);
    }
    return cell;
  }

  const head = element(
    "tr",
    {},
    sortable("th", "Name", "name"),
    hasValues && sortable(`th${valueClass}`, valueTitle, "value"),
    element("th", { scope: "col" }, "Quote"),
  );
  draw(PAGE);
  return element("div.table", {}, element("table", {}, element("thead", {}, head), body), more);
}

// A table that draws only the rows in view, and fetches them a page at a time.

import { element, figure, number } from "./dom.js";
import { citer } from "./source.js";

export const PAGE = 200;
const ROW = 36; // pixels, as in the style sheet
const SPARE = 20;
const TALLEST = 8_000_000; // pixels; browsers lay out nothing much taller
const MOST_MARKS = 3;
const alphabet = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });

const compare = (a, b) => (typeof a === "number" && typeof b === "number" ? a - b : alphabet.compare(String(a), String(b)));
const isCode = ({ name }) => /(?:id|year|code)$/i.test(name);

function shown(value, column) {
  if (Array.isArray(value)) return value.join(", ");
  return typeof value === "number" && isCode(column) ? String(value) : figure(value, column.unit);
}

/** The rows of an answer's table. */
export function rowsOf(answer, offset = 0) {
  const cite = citer(answer.citations);
  return answer.table.rows.map((cells, n) => ({ cells, cite, marks: answer.table.citations[n] ?? [], place: offset + n }));
}

/** The same for items, as a name and a value. */
export function listOf(answer, items) {
  const cite = citer(answer.citations);
  return items.map((item) => ({ cells: [item.name, figure(item.value, item.unit)], cite, marks: item.citations }));
}

/** `load(offset, order)` gives a page of rows. `open(row)` shows the records behind a figure. */
export function tableView({ columns, rows: first, total = first.length, load, open, action, isSortable = true }) {
  const pages = new Map([[0, first.slice(0, first.length < total ? PAGE : total)]]);
  const size = first.length < total ? PAGE : total || 1;
  const numeric = columns.map((column, n) => !isCode(column) && first.some((row) => typeof row.cells[n] === "number"));
  const body = element("tbody");
  const problem = element("p.error", { role: "alert", hidden: "" });
  const pitch = Math.min(ROW, TALLEST / (total || 1));
  let order = null;
  let drawn;

  function cellView(row, value, n) {
    const text = shown(value, columns[n]);
    const opens = numeric[n] && open && !order && value !== null;
    const content = opens ? element("button.figure", { onclick: () => open(row), title: "Show its records" }, text) : text;
    return element(n ? (numeric[n] ? "td.numeric" : "td") : "th", { scope: !n && "row", title: text.length > 40 && text }, content);
  }

  function rowView(row, at) {
    if (!row) return element("tr", {}, element("td.muted", { colspan: columns.length + 1 }, "Loading…"));
    const quote = !open && row.marks.length && row.marks.length < 3 && columns.length < 3 ? row.cite.quote(row.marks.at(-1)) : "";
    const marks = row.marks.slice(0, MOST_MARKS).map((n) => row.cite(n));
    const cited = element("td", {}, element("div.cited", {}, action?.(row), marks, element("span", {}, quote)));
    return element("tr", { "aria-rowindex": at + 2 }, row.cells.map((value, n) => cellView(row, value, n)), cited);
  }

  async function fetchPage(page) {
    const asked = order;
    pages.set(page, null);
    try {
      const rows = await load(page * size, order);
      if (asked === order) pages.set(page, rows);
      problem.hidden = true;
      draw(true);
    } catch (error) {
      pages.delete(page);
      Object.assign(problem, { hidden: false, textContent: error.message });
    }
  }

  function draw(isNew) {
    const top = total <= 3 * SPARE ? 0 : Math.max(Math.floor(frame.scrollTop / pitch / 10) * 10 - SPARE, 0);
    if (top === drawn && isNew !== true) return;
    const places = Array.from({ length: Math.min(3 * SPARE, total - (drawn = top)) }, (_, n) => top + n);
    for (const page of new Set(places.map((at) => Math.floor(at / size)))) if (!pages.has(page)) fetchPage(page);
    const gap = (rows) => rows > 0 && element("tr", { "aria-hidden": "true", style: { height: `${rows * pitch}px` } });
    const rows = places.map((at) => rowView(pages.get(Math.floor(at / size))?.[at % size], at));
    body.replaceChildren(...[gap(top), ...rows, gap(total - top - places.length)].filter(Boolean));
  }

  function headView(column, n) {
    const name = column.name === "_name" ? "Name" : column.name;
    const cell = element(numeric[n] ? "th.numeric" : "th", { scope: "col" }, isSortable ? element("button", { onclick: sort }, name) : name);
    function sort() {
      const sign = cell.ariaSort === "ascending" ? -1 : 1;
      for (const other of cell.parentElement.children) other.removeAttribute("aria-sort");
      cell.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      pages.clear();
      if (size === PAGE && total > PAGE) order = `${n + 1}${sign > 0 ? "" : " DESC"}`;
      else pages.set(0, first.toSorted(({ cells: a }, { cells: b }) => (a[n] === null) - (b[n] === null) || sign * compare(a[n], b[n])));
      draw(true);
    }
    return cell;
  }

  const head = element("thead", {}, element("tr", {}, columns.map(headView), element("th", { scope: "col" }, "Source")));
  const table = element("table", { "aria-rowcount": total + 1 }, head, body);
  const frame = element("div.table", { tabindex: 0, role: "region", "aria-label": `${number(total)} rows`, onscroll: draw }, table);
  draw();
  return element("div", {}, frame, problem);
}

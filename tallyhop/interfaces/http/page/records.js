// The rows of a query, and the records behind a figure or a part of the coverage.

import * as api from "./api.js";
import { counted, element, openDialog, showingErrors } from "./dom.js";
import { listOf, PAGE, rowsOf, tableView } from "./table.js";

const NAMED = [{ name: "Name" }, { name: "Value" }];
const MOST_LISTED = 1000;

export const listView = (answer, items, more = {}) => tableView({ columns: NAMED, rows: listOf(answer, items), ...more });

/** A query's own table. Its figures open their records. */
export function resultView(answer) {
  const { sql = answer.question, table } = answer;
  const sorted = (order) => (order ? `SELECT * FROM (${sql.replace(/;\s*$/, "")}\n) ORDER BY ${order}` : sql);
  const load = async (offset, order) => rowsOf(await api.query(sorted(order), { offset, limit: PAGE }), offset);
  const open = /\b(?:count|sum|avg|median|min|max)\(/i.test(sql) && ((row) => showBehind(sql, row.place, row.cells[0]));
  return tableView({ columns: table.columns, rows: rowsOf(answer), total: table.total_rows, load, open });
}

function showRecords(title, work) {
  const body = element("div.body", {}, element("p.muted", {}, "Loading…"));
  openDialog(title, body);
  showingErrors(body, async () => body.replaceChildren(...(await work())))();
}

export const showBehind = (sql, row, name) =>
  showRecords(`The records behind ${name}`, async () => {
    const found = await api.query(sql, { row, limit: MOST_LISTED });
    const cut = found.items.length === MOST_LISTED ? "The first " : "";
    return [element("p.muted", {}, cut + counted(found.items.length, "record")), listView(found, found.items)];
  });

export const showOutcome = (sql, outcome, title, total) =>
  showRecords(`${counted(total, "record")} ${title}`, async () => {
    const load = async (offset) => {
      const found = await api.query(sql, { outcome, offset, limit: PAGE });
      return listOf(found, found.items);
    };
    return [tableView({ columns: NAMED, rows: await load(0), total, load, isSortable: total <= PAGE })];
  });

// The review grid: records against the columns that are read from their text.

import * as api from "./api.js";
import { element, figure, number, openDialog, showingErrors, sqlName } from "./dom.js";
import { choice } from "./model.js";
import { citer } from "./source.js";

const MOST_RECORDS = 1000;
const AT_A_TIME = 4; // records, so that a column is seen to fill
const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const KEYS = "Arrows move. A accepts a value, Enter corrects it, and U takes a correction back.";

export async function showReview(readOnly, changed) {
  const body = element("div.body");
  const stopping = new AbortController();
  openDialog("Review grid", body).addEventListener("close", () => stopping.abort());
  await showingErrors(body, async () => {
    const { kinds } = await api.get("catalog");
    const names = kinds.map((kind) => kind.name);
    const grid = element("div.review");
    const open = (kind) => showingErrors(body, () => review(grid, kind, readOnly, changed, stopping.signal))();
    const first = (await api.get("columns"))[0]?.kind ?? names[0];
    body.append(element("label", {}, "Kind ", choice("Kind", names, first, ({ target }) => open(target.value))), grid);
    if (first) await open(first);
  })();
}

async function review(place, kind, readOnly, changed, signal) {
  const { table } = await api.query(`SELECT _id, _name FROM ${sqlName(kind)}`, { limit: MOST_RECORDS }, signal);
  const head = element("tr", {}, element("th", { scope: "col" }, "Record"));
  const rows = table.rows.map(([, name]) => element("tr", {}, element("th", { scope: "row" }, name)));
  const quote = element("p.quote", { role: "status" }, readOnly ? "" : KEYS);
  const grid = element("table", { role: "grid", onkeydown: move }, element("thead", {}, head), element("tbody", {}, rows));
  const cut = table.total_rows > rows.length && element("p.muted", {}, `The first ${number(rows.length)} of ${number(table.total_rows)} records.`);
  place.replaceChildren(...[!readOnly && formView(place, add), element("div.table", {}, grid), cut, quote].filter(Boolean));

  function move(event) {
    const [cell, step] = [event.target, MOVES[event.key]];
    if (!step || cell.tagName !== "TD") return;
    event.preventDefault();
    rows[cell.parentElement.sectionRowIndex + step[0]]?.cells[cell.cellIndex + step[1]]?.focus();
  }

  async function add(name, entry) {
    await api.post("schema", { yaml: JSON.stringify({ kinds: { [kind]: { columns: { [name]: entry } } } }) });
    changed();
    await column({ name, ask: entry.ask }, true);
  }

  async function column({ name, ask }, isNew) {
    const whole = `${kind}.${name}`;
    const cells = rows.map((row) => row.appendChild(element("td.muted", { tabindex: -1 }, "…")));
    async function remove() {
      if (!confirm(`Remove the column ${name}?`)) return;
      await api.remove(`columns/${encodeURIComponent(whole)}`);
      for (const cell of [title, ...cells]) cell.remove();
      changed();
    }
    const cross = !readOnly && element("button.quiet", { onclick: showingErrors(place, remove), "aria-label": `Remove the column ${name}` }, "×");
    const title = head.appendChild(element("th", { scope: "col", title: ask }, name, " ", cross));
    if (!grid.querySelector('td[tabindex="0"]')) cells[0]?.setAttribute("tabindex", 0);
    for (let at = 0; isNew && at < rows.length; at += AT_A_TIME) {
      const ids = table.rows.slice(at, at + AT_A_TIME).map(([id]) => `'${id.replaceAll("'", "''")}'`);
      const part = await api.query(`SELECT _id, ${sqlName(name)} FROM ${sqlName(kind)} WHERE _id IN (${ids})`, {}, signal);
      for (const [id, value] of part.table.rows) cells[table.rows.findIndex(([own]) => own === id)].textContent = figure(value) || "…";
    }
    async function fill() {
      const found = new Map((await api.get(`columns/${encodeURIComponent(whole)}`)).cells.map((cell) => [cell.record_id, cell]));
      table.rows.forEach(([id], n) => found.has(id) && drawCell(cells[n], found.get(id), correct));
    }
    async function correct(cell, change) {
      await api.post("corrections", { column: whole, record: cell.record_id, ...change });
      await fill();
    }
    await fill();
  }

  function drawCell(view, cell, correct) {
    const shown = figure(cell.value, cell.unit);
    const state = cell.needs_review ? "to review" : cell.corrected ? "checked" : cell.state === "unsure" ? "unsure" : "";
    const draw = () => view.replaceChildren(shown || (state === "unsure" ? "" : "not stated"), state && element("span.type", {}, state));
    const send = (change) => showingErrors(place, () => correct(cell, change))();
    function edit() {
      const box = element("input", { "aria-label": `Value for ${cell.record}`, value: shown });
      box.addEventListener("keydown", (event) => {
        if (event.key !== "Enter" && event.key !== "Escape") return;
        event.preventDefault();
        event.stopPropagation();
        view.focus();
        draw();
        if (event.key === "Enter") send({ value: box.value });
      });
      view.replaceChildren(box);
      box.select();
    }
    const actions = { a: () => send({ value: shown }), u: () => send({ clear: true }), Enter: edit };
    const buttons = () => Object.entries({ a: "Accept", Enter: "Correct" }).map(([key, name]) => element("button.quiet", { onclick: actions[key] }, name));
    view.className = cell.needs_review || cell.state === "unsure" ? "doubt" : "";
    view.onkeydown = (event) => {
      if (readOnly || event.target !== view || event.ctrlKey || event.metaKey || !actions[event.key]) return;
      event.preventDefault();
      actions[event.key]();
    };
    view.onfocus = () => {
      const said = cell.citation ? [citer([cell.citation])(cell.citation.n), element("q", { dir: "auto" }, cell.citation.quote)] : ["No sentence says it."];
      quote.replaceChildren(...said, ...(readOnly ? [] : buttons()));
    };
    if (!view.querySelector("input")) draw();
    if (document.activeElement === view) view.onfocus();
  }

  for (const each of await api.get("columns")) if (each.kind === kind) await column(each, false);
}

function formView(place, add) {
  const name = element("input", { "aria-label": "Column name", placeholder: "Column name", required: "" });
  const ask = element("input", { "aria-label": "Question for each record", placeholder: "A question for each record", required: "" });
  const type = choice("Type of answer", ["boolean", "text", "number", "date"], "boolean");
  const submit = showingErrors(place, async (event) => {
    event.preventDefault();
    const given = [name.value.trim(), { ask: ask.value.trim(), type: type.value }];
    name.value = ask.value = "";
    await add(...given);
  });
  return element("form.controls", { onsubmit: submit }, name, ask, type, element("button.primary", {}, "Add column"));
}

// One answer: its text, its query, its coverage, a chart, and its rows.

import * as api from "./api.js";
import { chartOf } from "./chart.js";
import { counted, element, figure, forThePage, number, showingErrors } from "./dom.js";
import { listView, resultView, showBehind, showOutcome } from "./records.js";
import { citer } from "./source.js";

const STATUSES = { answered: "Answered", partial: "Partial", not_found: "Not found", unclear: "Unclear" };
const OUTCOMES = { matched: "matched", rejected: "rejected", not_stated: "not stated", unsure: "unsure" };
const FOR_A_TERMINAL = ["model_hint", "more_pages"];
const LONGEST_HEADLINE = 60;

export function stepView({ step, tool, input, result }) {
  return element(
    "li",
    {},
    element("b", {}, step),
    tool && element("span.type", {}, tool),
    input && element("span", {}, input),
    result && element("span.muted", {}, `→ ${result}`),
  );
}

/** `rerun(sql)` puts another query's answer in this one's place. */
export function answerView(answer, rerun) {
  const { sql, table, items, unsure } = answer;
  const cite = citer(answer.citations);
  const headline = figure(answer.value, answer.unit);
  const hasHeadline = headline !== "" && headline.length <= LONGEST_HEADLINE;
  const isOneCell = table?.total_rows === 1 && table.columns.length === 1;
  const opens = sql && isOneCell && typeof answer.value === "number";
  const open = () => showBehind(sql, 0, headline);
  const hasRows = items.length + unsure.length > 0 || table?.total_rows > 0;
  const isInTable = sql && (items.length > 1 || table?.total_rows > 1) && !answer.usage.model_calls && !answer.text.includes("\nTook ");
  const hidden = answer.notices.filter(({ code }) => FOR_A_TERMINAL.includes(code)).map(({ text }) => text);
  const warnings = answer.warnings.filter((each) => !hidden.includes(each)).map(forThePage).filter(Boolean);
  const chart = chartOf(answer);
  const view = element("div.answer");
  const exporting = (format, label) =>
    element("button.quiet", { onclick: showingErrors(view, () => api.download("export", { sql, format }, answer.question)) }, label);
  view.append(
    ...[
      element(
        "header",
        {},
        hasHeadline && element("p.headline", {}, opens ? element("button.figure", { onclick: open, title: "Show its records" }, headline) : headline),
        element(`span.status.${answer.status}`, {}, STATUSES[answer.status]),
        sql && hasRows && element("span.exports", {}, exporting("csv", "Download CSV"), exporting("xlsx", "Download Excel")),
      ),
      !isInTable && element("p.text", { dir: "auto" }, textView(answer.text, cite)),
      warnings.length > 0 && element("div.warning", {}, warnings.map((each) => element("p", {}, each))),
      element(
        "div.basis",
        {},
        answer.understood_as && section("Understood as", element("p.understood", {}, answer.understood_as)),
        answer.coverage?.total > 1 && coverageView(answer),
      ),
      answer.alternatives.length > 0 && section("Other readings", readingsView(answer.alternatives, rerun, view), "readings"),
      chart && section(...chart, "chart"),
      rowsView(answer, isOneCell),
      unsure.length > 0 && section(`${number(answer.coverage?.unsure || unsure.length)} unsure, not counted`, listView(answer, unsure), "unsure"),
      !hasRows && answer.citations.length > 0 && section("Quotes", quotesView(answer.citations, cite)),
      sql && queryView(sql, rerun),
    ].filter(Boolean),
  );
  return view;
}

/** A run of citations is raised, and only its first two are shown, so that none reads as part of a figure. */
const textView = (text, cite) =>
  text.split(/ ?((?:\[\d+\])+)/).map((part, i) => (i % 2 ? element("sup", {}, part.match(/\d+/g).slice(0, 2).map((n) => cite(Number(n)))) : part));

/** A count's members come with their own columns, unless they were read from prose: then their quotes matter more. */
function rowsView(answer, isOneCell) {
  const { sql, table, items } = answer;
  if (table && !isOneCell) return table.total_rows > 0 && section(counted(table.total_rows, "row"), resultView(answer), "rows");
  if (!items.length) return null;
  const total = answer.operation === "count" ? answer.value : (answer.coverage?.matched ?? items.length);
  const rows = section(total > items.length ? `The first ${number(items.length)} of ${number(total)} rows` : counted(items.length, "row"), listView(answer, items), "rows");
  if (answer.operation === "count" && sql && !/\b(?:holds|read|about|theme)\(/.test(sql)) {
    api.query(sql, { members: true }).then(
      (members) => members.table.total_rows === total && members.table.columns.length > 1 && rows.replaceWith(section(counted(total, "row"), resultView(members), "rows")),
      () => {}, // the list of names stays
    );
  }
  return rows;
}

function readingsView(readings, rerun, place) {
  const rows = readings.map(({ understood_as: words, sql, value }) =>
    element("li", {}, element("button.quiet", { onclick: showingErrors(place, () => rerun(sql)) }, "Use"), element("span.understood", {}, words), element("b", {}, figure(value))),
  );
  return element("ul", {}, rows);
}

function queryView(sql, rerun) {
  const box = element("textarea.understood", { "aria-label": "SQL", spellcheck: "false" }, sql);
  const view = element("details.query", {}, element("summary", {}, "Query"), box);
  view.append(element("button.quiet", { onclick: showingErrors(view, () => rerun(box.value)) }, "Run"));
  return view;
}

const section = (title, body, name) => element(name ? `section.${name}` : "section", {}, element("h3", {}, title), body);

function coverageView({ coverage, sql }) {
  const outcomes = Object.keys(OUTCOMES);
  const parts = outcomes
    .filter((outcome) => coverage[outcome])
    .map((outcome) => element(`i.${outcome}`, { style: { flexGrow: coverage[outcome] } }));
  const legend = outcomes.map((outcome) => {
    const label = [element("b", {}, number(coverage[outcome])), ` ${OUTCOMES[outcome]}`];
    const onclick = () => showOutcome(sql, outcome, OUTCOMES[outcome], coverage[outcome]);
    return element("li", {}, element(`i.${outcome}`), sql && coverage[outcome] ? element("button.figure", { onclick }, label) : label);
  });
  const body = [element("div.bar", { "aria-hidden": "true" }, parts), element("ul", {}, legend)];
  return section(`Coverage of ${counted(coverage.total, "record")}`, body, "coverage");
}

function quotesView(citations, cite) {
  const quotes = citations.map(({ n, quote, source }) =>
    element("li", {}, cite(n), element("div", {}, element("q", { dir: "auto" }, quote), element("small.muted", {}, source))),
  );
  return element("ul.quotes", {}, quotes);
}

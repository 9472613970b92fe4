// One answer: its text, how it was understood, its coverage, a chart, and its rows.

import { download } from "./csv.js";
import { counted, element, figure, number } from "./dom.js";
import { citer } from "./source.js";
import { tableView } from "./table.js";

const STATUSES = { answered: "Answered", partial: "Partial", not_found: "Not found", unclear: "Unclear" };
const OUTCOMES = { matched: "matched", rejected: "rejected", not_stated: "not stated", unsure: "unsure" };
const MOST_BARS = 12;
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

export function answerView(answer) {
  const cite = citer(answer.citations);
  const headline = figure(answer.value, answer.unit);
  const hasHeadline = headline !== "" && headline.length <= LONGEST_HEADLINE;
  const parts = answer.text.split(/\[(\d+)\]/); // words, a citation's number, words, and so on
  const text = parts.map((part, i) => (i % 2 ? cite(Number(part)) : part));
  const isOnlyHeadline = hasHeadline && parts.filter((_, i) => i % 2 === 0).join("").trim() === headline;
  const hasRows = answer.items.length + answer.unsure.length > 0;
  return element(
    "div.answer",
    {},
    element(
      "header",
      {},
      hasHeadline && element("p.headline", {}, isOnlyHeadline ? text : headline),
      element(`span.status.${answer.status}`, {}, STATUSES[answer.status]),
      hasRows && element("button.quiet", { onclick: () => download(answer) }, "Download CSV"),
    ),
    !isOnlyHeadline && element("p.text", { dir: "auto" }, text),
    answer.warnings.length > 0 && element("div.warning", {}, answer.warnings.map((each) => element("p", {}, each))),
    element(
      "div.basis",
      {},
      answer.understood_as && section("Understood as", element("p.understood", {}, answer.understood_as)),
      answer.coverage?.total > 1 && coverageView(answer.coverage),
    ),
    chartView(answer.items),
    answer.items.length > 0 && section(counted(answer.items.length, "row"), tableView(answer.items, "Value", cite), "rows"),
    answer.unsure.length > 0 &&
      section(`${number(answer.unsure.length)} unsure, not counted`, tableView(answer.unsure, "Best guess", cite), "unsure"),
    !hasRows && answer.citations.length > 0 && section("Quotes", quotesView(answer.citations, cite)),
  );
}

const section = (title, body, name) => element(name ? `section.${name}` : "section", {}, element("h3", {}, title), body);

function coverageView(coverage) {
  const outcomes = Object.keys(OUTCOMES);
  const parts = outcomes
    .filter((outcome) => coverage[outcome])
    .map((outcome) => element(`i.${outcome}`, { style: { flexGrow: coverage[outcome] } }));
  const legend = outcomes.map((outcome) =>
    element("li", {}, element(`i.${outcome}`), element("b", {}, number(coverage[outcome])), ` ${OUTCOMES[outcome]}`),
  );
  const body = [element("div.bar", { "aria-hidden": "true" }, parts), element("ul", {}, legend)];
  return section(`Coverage of ${counted(coverage.total, "record")}`, body, "coverage");
}

/** Groups are the rows that stand for no one record. */
function chartView(items) {
  const comparable = (item) => typeof item.value === "number" && item.record_id === null && item.unit === items[0].unit;
  if (items.length < 2 || !items.every(comparable)) return null;
  const shown = items.slice(0, MOST_BARS);
  const low = Math.min(0, ...shown.map((item) => item.value));
  const range = Math.max(0, ...shown.map((item) => item.value)) - low || 1;
  const percent = (amount) => `${(100 * amount) / range}%`;
  const bars = shown.map(({ name, value, unit }) => {
    const style = { marginLeft: percent(Math.min(value, 0) - low), width: percent(Math.abs(value)) };
    return element(
      "li",
      {},
      element("span.name", { title: name }, name),
      element("span.track", {}, element("i", { style })),
      element("b", {}, figure(value, unit)),
    );
  });
  const title = shown.length < items.length ? `The first ${MOST_BARS} of ${number(items.length)} groups` : "By group";
  return section(title, element("ul", {}, bars), "chart");
}

function quotesView(citations, cite) {
  const quotes = citations.map(({ n, quote, source }) =>
    element("li", {}, cite(n), element("div", {}, element("q", { dir: "auto" }, quote), element("small.muted", {}, source))),
  );
  return element("ul.quotes", {}, quotes);
}

// An answer's rows as a CSV file.

import { element } from "./dom.js";

/** A spreadsheet would run text that starts like a formula, so such text gets a leading apostrophe. */
function cell(value) {
  if (typeof value !== "string") return String(value ?? "");
  return `"${(/^\s*[=+\-@＝＋－＠]|^[\t\r]/.test(value) ? `'${value}` : value).replaceAll('"', '""')}"`;
}

export function download(answer) {
  const citations = new Map(answer.citations.map((citation) => [citation.n, citation]));
  const row = (isUnsure) => (item) => {
    const cited = item.citations.map((n) => citations.get(n)).filter(Boolean);
    const all = (key) => [...new Set(cited.map((citation) => citation[key]))].join(" | ");
    return [item.name, item.value, item.unit, isUnsure, all("source"), all("quote")];
  };
  const rows = [
    ["name", "value", "unit", "unsure", "source", "quote"],
    ...answer.items.map(row(false)),
    ...answer.unsure.map(row(true)),
  ];
  const text = rows.map((cells) => `${cells.map(cell).join(",")}\r\n`).join("");
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" })); // Excel needs the mark for UTF-8
  const name = answer.question.toLowerCase().match(/[\p{L}\p{N}]+/gu).join("-").slice(0, 60);
  element("a", { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Citations, and the panel that shows one in its source.

import * as api from "./api.js";
import { byId, element } from "./dom.js";

const dialog = byId("source");
let showing;

byId("source-close").addEventListener("click", () => dialog.close());
dialog.addEventListener("click", (event) => event.target === dialog && event.offsetX < 0 && dialog.close());

/** Gives a function from a citation's number to its button. */
export function citer(citations) {
  const positions = new Map(citations.map((citation, at) => [citation.n, at]));
  function cite(n) {
    if (!positions.has(n)) return `[${n}]`;
    const { source, quote } = citations[positions.get(n)];
    const onclick = () => show(citations, positions.get(n));
    return element("button.cite", { onclick, title: quote, "aria-label": `Citation ${n}, ${source}` }, String(n));
  }
  cite.quote = (n) => citations[positions.get(n)]?.quote ?? "";
  return cite;
}

async function show(citations, at) {
  const citation = (showing = citations[at]);
  const { n, source, start, end, page, record, url } = citation;
  byId("source-name").textContent = source;
  byId("source-place").replaceChildren(
    [`Citation ${n} of ${citations.length}`, record, page && `page ${page}`].filter(Boolean).join(" · "),
    ...(/^https?:\/\//.test(url) ? [" · ", element("a", { href: url, target: "_blank", rel: "noreferrer" }, "original")] : []),
  );
  byId("source-previous").onclick = () => show(citations, (at || citations.length) - 1);
  byId("source-next").onclick = () => show(citations, (at + 1) % citations.length);
  draw({ quote: citation.quote });
  if (!dialog.open) dialog.showModal();
  const excerpt = await api.get("excerpt", { source, start, end, around: 4000 }).catch((error) => ({ error }));
  if (showing !== citation) return;
  if (excerpt.quote === citation.quote) draw(excerpt);
  else if (excerpt.error && excerpt.error.status !== 404) draw({ quote: citation.quote }, excerpt.error.message);
  else draw({ quote: citation.quote }, "Only the quote can be shown: the collection does not hold this text now.");
}

/** Markdown's headings are set in bold, to give the eye something to hold on to. */
const withHeadings = (text) => text.split(/^#{1,6} (.+)$/m).map((part, i) => (i % 2 ? element("b", {}, part) : part));

function draw({ before = "", quote, after = "", picture }, note = "") {
  const mark = element("mark", {}, quote);
  if (showing.described_by) note = `These are not the document's words: ${showing.described_by} described a picture. ${note}`;
  if (picture) mark.prepend(element("img", { src: picture, alt: "The picture that was described", onload: () => mark.scrollIntoView() }));
  byId("source-note").textContent = note;
  byId("source-note").hidden = !note;
  byId("source-text").replaceChildren(...withHeadings(before), mark, ...withHeadings(after));
  mark.scrollIntoView({ block: "center" });
}

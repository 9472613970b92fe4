// Conversations. One is its questions and their queries, which its address holds; the browser keeps a list of them.
// No answer is kept, so no text outlives its file.

import * as api from "./api.js";
import { byId, element, showingErrors } from "./dom.js";

const FORMATS = { html: "HTML", docx: "Word", xlsx: "Excel", md: "Markdown", yaml: "Spec" };

const kept = () => JSON.parse(localStorage.conversations ?? "[]");
const addressOf = (conversation) => `#${new URLSearchParams({ c: JSON.stringify(conversation) })}`;

export const newConversation = () => ({ id: crypto.getRandomValues(new Uint32Array(4)).join("-"), turns: [] });

export function inAddress() {
  try {
    const { id, turns } = JSON.parse(new URLSearchParams(location.hash.slice(1)).get("c"));
    const own = kept().find((each) => each.id === id);
    const given = turns.map(({ question, sql }) => ({ question: String(question), sql: sql ? String(sql) : null }));
    return own ?? { ...newConversation(), turns: given }; // someone else's goes on in a thread of its own
  } catch {
    return null;
  }
}

export function keep(conversation) {
  const hasTurns = conversation.turns.length > 0;
  if (hasTurns) localStorage.conversations = JSON.stringify([conversation, ...kept().filter(({ id }) => id !== conversation.id)]);
  history.replaceState(null, "", hasTurns ? addressOf(conversation) : location.pathname);
  list(conversation);
  offerReports(conversation);
}

function list(current) {
  const panel = byId("conversations");
  const rows = kept().map((each) => {
    const title = each.turns[0].question;
    async function remove() {
      await api.remove("threads", { thread: each.id });
      localStorage.conversations = JSON.stringify(kept().filter(({ id }) => id !== each.id));
      if (each.id === current.id) byId("restart").click();
      else list(current);
    }
    return element(
      "li",
      {},
      element("a.name", { href: addressOf(each), "aria-current": each.id === current.id && "page" }, title),
      element("button.quiet", { onclick: showingErrors(panel, remove), "aria-label": `Delete the conversation: ${title}` }, "×"),
    );
  });
  panel.hidden = !rows.length;
  panel.querySelector("ul").replaceChildren(...rows);
}

function offerReports({ turns }) {
  const bar = byId("handing");
  const title = turns[0]?.question.slice(0, 200);
  const buttons = Object.entries(FORMATS).map(([format, name]) =>
    element("button.quiet", { onclick: showingErrors(bar, () => api.download("report", { title, questions: turns, format }, title)) }, name),
  );
  bar.hidden = !turns.length;
  bar.replaceChildren(element("span.muted", {}, "As a report"), ...buttons);
}

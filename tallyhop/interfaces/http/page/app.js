// The conversation: ask, show the steps as they come, and keep a thread for follow-ups.

import { answerView, stepView } from "./answer.js";
import * as api from "./api.js";
import { inAddress, keep, newConversation } from "./conversations.js";
import { byId, counted, element } from "./dom.js";
import { openLibrary } from "./library.js";

const box = byId("question");
const welcome = byId("welcome");
let conversation;
let running = null;
let edited = null; // the last turn's query, if the server's thread has not seen it

/** The turns of a kept conversation are answered afresh. */
async function start(given) {
  running?.abort();
  const own = (conversation = given);
  edited = null;
  byId("feed").replaceChildren(welcome);
  box.placeholder = "Ask a question";
  keep(own);
  for (const turn of [...own.turns]) {
    if (conversation !== own) return;
    await answer(turn, (onStep, signal) => (turn.sql ? query(turn, turn.sql, signal) : ask(turn, onStep, signal)));
  }
}

function setRunning(controller) {
  running = controller;
  byId("stop").hidden = !running;
}

async function query(turn, sql, signal) {
  const found = await api.query(sql, {}, signal);
  turn.sql = sql;
  if (turn === conversation.turns.at(-1)) edited = sql;
  return { ...found, question: turn.question };
}

async function ask(turn, onStep, signal) {
  if (edited) await api.ask(edited, conversation.id, () => {}, signal).catch(() => {});
  edited = null;
  const found = await api.ask(turn.question, conversation.id, onStep, signal);
  turn.sql = found.status === "answered" || turn.sql ? found.sql : null; // a doubt must show again
  return found;
}

function show(turn, article, found) {
  async function rerun(sql) {
    show(turn, article, await query(turn, sql));
    keep(conversation);
    article.querySelector(".query summary").focus();
  }
  article.querySelector(".answer")?.remove();
  article.append(answerView(found, rerun));
  byId("announcer").textContent = found.text.slice(0, 400);
}

/** Gives whether an answer came. */
async function answer(turn, work) {
  const list = element("ol");
  const summary = element("summary", {}, "Working…");
  const steps = element("details.steps.working", { open: "" }, summary, list);
  const article = element("article.turn", {}, element("h2", { dir: "auto" }, turn.question), steps);
  const own = new AbortController();
  welcome.remove();
  byId("feed").append(article);
  article.scrollIntoView();
  setRunning(own);
  try {
    const found = await work((step) => list.append(stepView(step)), own.signal);
    summary.textContent = `${counted(found.steps.length, "step")} in ${found.usage.seconds.toFixed(1)} s`;
    list.replaceChildren(...found.steps.map(stepView));
    steps.open = false;
    show(turn, article, found);
    box.placeholder = "Follow up, or ask something new";
    return true;
  } catch (error) {
    const stopped = error.name === "AbortError";
    summary.textContent = stopped ? "Stopped" : "Failed";
    if (!stopped) article.append(element("p.error", { role: "alert" }, error.message));
    return false;
  } finally {
    steps.classList.remove("working");
    article.scrollIntoView();
    if (running === own) setRunning(null);
  }
}

async function put(question) {
  const [own, turn] = [conversation, { question, sql: null }];
  box.focus({ preventScroll: true });
  const isAnswered = await answer(turn, (onStep, signal) => ask(turn, onStep, signal));
  if (own !== conversation) return;
  if (isAnswered) own.turns.push(turn);
  else box.value ||= question;
  keep(own);
}

function suggest(questions, isEmpty) {
  const buttons = questions.map((question) => element("button", { onclick: () => running || put(question) }, question));
  if (isEmpty) buttons.push(element("p.muted", {}, "The collection is empty. Add files to begin."));
  welcome.querySelector("#suggestions").replaceChildren(...buttons);
}

byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  const question = box.value.trim();
  if (running || !question) return box.focus();
  box.value = "";
  put(question);
});

byId("stop").addEventListener("click", () => running?.abort());
addEventListener("hashchange", () => inAddress() && start(inAddress()));

box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (!running) byId("composer").requestSubmit();
});

byId("restart").addEventListener("click", () => {
  start(newConversation());
  box.focus();
});

const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;
byId("theme").addEventListener("click", () => {
  const now = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  localStorage.theme = root.dataset.theme = now === "dark" ? "light" : "dark";
});

start(inAddress() ?? newConversation());
openLibrary(suggest);

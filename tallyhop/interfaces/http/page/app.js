// The conversation: ask, show the steps as they come, and keep a thread for follow-ups.

import { answerView, stepView } from "./answer.js";
import * as api from "./api.js";
import { byId, counted, element } from "./dom.js";
import { openLibrary } from "./library.js";

const box = byId("question");
const welcome = byId("welcome");
let thread;
let running = null;

function restart() {
  running?.abort();
  thread = crypto.getRandomValues(new Uint32Array(4)).join("-");
  byId("feed").replaceChildren(welcome);
  box.placeholder = "Ask a question";
}

function setRunning(controller) {
  running = controller;
  byId("send").textContent = running ? "Stop" : "Ask";
}

async function ask(question) {
  const list = element("ol");
  const summary = element("summary", {}, "Working…");
  const steps = element("details.steps.working", { open: "" }, summary, list);
  const turn = element("article.turn", {}, element("h2", { dir: "auto" }, question), steps);
  welcome.remove();
  byId("feed").append(turn);
  turn.scrollIntoView();
  box.focus({ preventScroll: true });
  setRunning(new AbortController());
  try {
    const answer = await api.ask(question, thread, (step) => list.append(stepView(step)), running.signal);
    summary.textContent = `${counted(answer.steps.length, "step")} in ${answer.usage.seconds.toFixed(1)} s`;
    list.replaceChildren(...answer.steps.map(stepView));
    steps.open = false;
    turn.append(answerView(answer));
    box.placeholder = "Follow up, or ask something new";
    byId("announcer").textContent = answer.text;
  } catch (error) {
    const stopped = error.name === "AbortError";
    summary.textContent = stopped ? "Stopped" : "Failed";
    if (!stopped) turn.append(element("p.error", { role: "alert" }, error.message));
    if (turn.isConnected) box.value ||= question;
  }
  steps.classList.remove("working");
  turn.scrollIntoView();
  setRunning(null);
}

function suggest(questions, isEmpty) {
  const buttons = questions.map((question) => element("button", { onclick: () => running || ask(question) }, question));
  if (isEmpty) buttons.push(element("p.muted", {}, "The collection is empty. Add files to begin."));
  welcome.querySelector("#suggestions").replaceChildren(...buttons);
}

byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  const question = box.value.trim();
  if (running) return running.abort();
  if (!question) return box.focus();
  box.value = "";
  ask(question);
});

box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (!running) byId("composer").requestSubmit();
});

byId("restart").addEventListener("click", () => {
  restart();
  box.focus();
});

const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;
byId("theme").addEventListener("click", () => {
  const now = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  localStorage.theme = root.dataset.theme = now === "dark" ? "light" : "dark";
});

restart();
openLibrary(suggest);

// Requests to the server: the token, waiting out a busy server, and reading events.

import { byId, element, forThePage } from "./dom.js";

const BUSY_TRIES = 5;
let signingIn = null;

function signIn() {
  signingIn ??= new Promise((resolve) => {
    const dialog = byId("sign-in");
    if (sessionStorage.token) byId("sign-in-note").textContent = "That token was refused. Try again.";
    dialog.onclose = () => {
      sessionStorage.token = dialog.querySelector("input").value.replace(/[^!-~]/g, "");
      dialog.querySelector("form").reset();
      signingIn = null;
      resolve();
    };
    dialog.showModal();
  });
  return signingIn;
}

async function request(path, options = {}) {
  for (let busy = 0; ; ) {
    const headers = { ...options.headers };
    if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
    const response = await fetch(`v1/${path}`, { ...options, headers }).catch((error) => {
      throw error.name === "AbortError" ? error : new Error("The server cannot be reached. Is it still running?");
    });
    if (response.ok) return response;
    if (response.status === 401) await signIn();
    else if (response.status === 429 && ++busy < BUSY_TRIES) await new Promise((done) => setTimeout(done, 1000 * busy));
    else if (response.status === 413) throw new Error("It is larger than this server takes.");
    else {
      const { detail = `The server answered ${response.status}.` } = await response.json().catch(() => ({}));
      throw Object.assign(new Error(forThePage(detail) || detail), { status: response.status });
    }
  }
}

export const get = async (path, query) => (await request(query ? `${path}?${new URLSearchParams(query)}` : path)).json();

export const remove = (path, query = {}) => request(`${path}?${new URLSearchParams(query)}`, { method: "DELETE" });

export const post = (path, body, signal) =>
  request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), signal });

export const query = async (sql, more = {}, signal) =>
  (await post("query", { sql, limit: 200, brief: true, ...more }, signal)).json();

export async function download(path, body, title) {
  const href = URL.createObjectURL(await (await post(path, body)).blob());
  const name = (title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["table"]).join("-").slice(0, 60);
  element("a", { href, download: `${name}.${body.format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** `files` holds pairs of a name and a file. */
export async function upload(files) {
  const body = new FormData();
  for (const [name, file] of files) body.append("files", file, name);
  return (await request("sources", { method: "POST", body })).json();
}

export async function ask(question, thread, onStep, signal) {
  const headers = { "Content-Type": "application/json", Accept: "text/event-stream" };
  const body = JSON.stringify({ question, thread, brief: true });
  const response = await request("ask", { method: "POST", headers, body, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const events = (pending + read.value).split("\n\n");
    pending = events.pop();
    for (const event of events) {
      const [, name, data] = event.match(/^event: (\w+)\ndata: (.*)$/) ?? [];
      if (name === "step") onStep(JSON.parse(data));
      if (name === "answer") return JSON.parse(data);
      if (name === "error") throw new Error(JSON.parse(data).detail);
    }
  }
  throw new Error("The connection closed before the answer came.");
}

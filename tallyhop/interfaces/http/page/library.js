// The collection: its kinds and fields, its files, and adding and removing them.

import * as api from "./api.js";
import { byId, counted, element, number } from "./dom.js";

const LISTED = 200; // files; the filter finds the others
const BATCH_FILES = 50;
const BATCH_BYTES = 900_000; // under the smallest limit that a server can have; a larger file goes alone

let sources = [];
let readOnly = true;
let onSuggestions;

export function openLibrary(suggest) {
  onSuggestions = suggest;
  byId("drop").addEventListener("click", () => byId("picker").click());
  byId("picker").addEventListener("change", ({ target }) => {
    add([...target.files].map((file) => [file.name, file]));
    target.value = "";
  });
  byId("files").querySelector("input").addEventListener("input", listFiles);
  byId("show-library").addEventListener("click", () => show(!document.body.classList.contains("library-open")));
  document.addEventListener("dragover", (event) => dragging(event, true));
  document.addEventListener("dragleave", (event) => dragging(event, event.relatedTarget !== null));
  document.addEventListener("drop", async (event) => {
    if (!dragging(event, false)) return;
    if (readOnly) return notify([], ["This server is read-only."]);
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    add((await Promise.all(items.map((item) => filesIn(item.webkitGetAsEntry(), item.getAsFile())))).flat());
  });
  refresh().then(() => show(!sources.length));
}

function show(open) {
  document.body.classList.toggle("library-open", open);
  byId("show-library").setAttribute("aria-expanded", open);
}

function dragging(event, over) {
  if (!event.dataTransfer.types.includes("Files")) return false;
  event.preventDefault();
  document.body.classList.toggle("dragging", over && !readOnly);
  return true;
}

async function filesIn(entry, file) {
  if (!entry) return [[file.name, file]];
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const reader = entry.createReader();
  const found = [];
  for (let more; (more = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const inner of more) found.push(...(await filesIn(inner)));
  }
  return found;
}

function* batches(files) {
  let batch = [];
  let bytes = 0;
  for (const pair of files) {
    if (batch.length && (batch.length === BATCH_FILES || bytes + pair[1].size > BATCH_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(pair);
    bytes += pair[1].size;
  }
  if (batch.length) yield batch;
}

async function add(files) {
  const totals = { added: 0, updated: 0, unchanged: 0 };
  const problems = new Set();
  let done = 0;
  for (const batch of batches(files)) {
    notify([`Reading ${counted(files.length, "file")}…`, element("progress", { max: files.length, value: done || null })]);
    try {
      const report = await api.upload(batch);
      for (const outcome in totals) totals[outcome] += report[outcome];
      for (const { source, reason } of report.skipped) problems.add(`Skipped ${source}: ${reason}.`);
      for (const warning of report.warnings) problems.add(warning);
    } catch (error) {
      problems.add(`${batch.length > 1 ? counted(batch.length, "file") : batch[0][0]} not added. ${error.message}`);
    }
    done += batch.length;
  }
  await refresh();
  const outcomes = Object.entries(totals).filter(([, n]) => n);
  notify([outcomes.map(([outcome, n]) => `${counted(n, "file")} ${outcome}.`).join(" ")], [...problems]);
}

function notify(news, problems = []) {
  if (problems.length) show(true);
  const lines = problems.map((problem) => element("p.warning", {}, problem));
  byId("notice").replaceChildren(...(news[0] ? [element("p", {}, news)] : []), ...lines);
}

async function refresh() {
  try {
    const [catalog, listed, questions] = await Promise.all(["catalog", "sources", "suggestions"].map((at) => api.get(at)));
    ({ sources, read_only: readOnly } = listed);
    byId("totals").textContent = `${counted(catalog.records, "record")} in ${counted(catalog.files, "file")}`;
    byId("drop").hidden = readOnly;
    byId("kinds").replaceChildren(...catalog.kinds.map(kindView));
    listFiles();
    onSuggestions(questions, !catalog.files && !readOnly);
  } catch (error) {
    byId("totals").textContent = error.message;
  }
}

function kindView(kind, position) {
  const fields = kind.fields.map((field) =>
    element(
      "li",
      { title: [`In ${counted(field.count, "record")}`, ...field.values.slice(0, 5)].join("\n") },
      element("span.name", {}, field.name),
      element("span.type", {}, field.refers_to ? `→ ${field.refers_to}` : field.unit ?? field.type),
    ),
  );
  return element(
    "details.kind",
    { open: position < 3 && "" },
    element("summary", {}, element("span.name", {}, kind.name), element("span.count", {}, number(kind.count))),
    element("p.examples", {}, kind.examples.slice(0, 3).join(", "), kind.count > 3 && ", …"),
    fields.length > 0 && element("ul", {}, fields),
  );
}

function listFiles() {
  const files = byId("files");
  const filter = files.querySelector("input");
  filter.hidden = sources.length < 10 && !filter.value;
  const matching = sources.filter(({ source }) => source.toLowerCase().includes(filter.value.toLowerCase()));
  const rows = matching.slice(0, LISTED).map(fileView);
  if (matching.length > LISTED) rows.push(element("li.muted", {}, `and ${number(matching.length - LISTED)} more`));
  files.hidden = !sources.length;
  files.querySelector(".count").textContent = number(sources.length);
  files.querySelector("ul").replaceChildren(...rows);
}

function fileView({ id, source, problem }) {
  async function remove() {
    if (!confirm(`Remove ${source} from the collection? The file itself is not deleted.`)) return;
    try {
      await api.remove(id);
      await refresh();
      notify([`Removed ${source}.`]);
      byId("drop").focus();
    } catch (error) {
      notify([], [error.message]);
    }
  }
  return element(
    "li",
    {},
    element("span.name", {}, source, problem && element("small", {}, problem)),
    !readOnly && element("button.quiet", { onclick: remove, "aria-label": `Remove ${source}` }, "×"),
  );
}

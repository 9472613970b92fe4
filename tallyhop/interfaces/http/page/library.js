// The collection: its kinds and fields, its files, and adding and removing them.

import * as api from "./api.js";
import { byId, counted, element, number } from "./dom.js";
import { showModel } from "./model.js";
import { showReview } from "./review.js";
import * as uploading from "./uploading.js";

const LISTED = 200; // files; the filter finds the others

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
    add((await Promise.all(items.map((item) => uploading.filesIn(item.webkitGetAsEntry(), item.getAsFile())))).flat());
  });
  byId("show-model").addEventListener("click", () => showModel(readOnly, refresh));
  byId("show-review").addEventListener("click", () => showReview(readOnly, refresh));
  refresh().then(() => {
    show(!sources.length);
    const undone = uploading.cutOff(uploaded());
    if (undone) notify([], [undone]);
  });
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

const uploaded = () => new Set(sources.filter(({ id }) => id.startsWith("uploads/")).map(({ id }) => id.slice("uploads/".length)));

async function add(files) {
  await refresh();
  await uploading.add(files, uploaded(), notice());
  await refresh();
}

/** Gives a function that writes a notice of its own. One that tells of a problem stays until it is dismissed. */
function notice() {
  const view = element("div");
  for (const old of byId("notice").querySelectorAll(":scope > :not(:has(.warning, progress))")) old.remove();
  return (news, problems = []) => {
    if (problems.length) show(true);
    const dismiss = problems.length > 0 && element("button.quiet", { onclick: () => view.remove() }, "Dismiss");
    const lines = [news[0] && element("p", {}, news), ...problems.map((problem) => element("p.warning", {}, problem)), dismiss];
    view.replaceChildren(...lines.filter(Boolean));
    if (!view.isConnected) byId("notice").prepend(view);
  };
}

const notify = (news, problems) => notice()(news, problems);

async function refresh() {
  try {
    const [catalog, listed, questions] = await Promise.all(["catalog", "sources", "suggestions"].map((at) => api.get(at)));
    ({ sources, read_only: readOnly } = listed);
    byId("totals").textContent = `${counted(catalog.records, "record")} in ${counted(catalog.files, "file")}`;
    const modes = [listed.scope.length && `Only where ${listed.scope.join(" and ")}`, readOnly && "Read-only"];
    byId("mode").replaceChildren(...modes.filter(Boolean).map((mode) => element("span.type", {}, mode)));
    if (listed.scope.length && !catalog.records) byId("mode").append(element("span.warning", {}, "No record is in this scope."));
    byId("files").open ||= sources.some(({ problem }) => problem);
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
  const matching = sources.toSorted((a, b) => !a.problem - !b.problem).filter(({ source }) => source.toLowerCase().includes(filter.value.toLowerCase()));
  const rows = matching.slice(0, LISTED).map(fileView);
  if (matching.length > LISTED) rows.push(element("li.muted", {}, `and ${number(matching.length - LISTED)} more`));
  files.hidden = !sources.length;
  files.querySelector(".count").textContent = number(sources.length);
  files.querySelector("ul").replaceChildren(...rows);
}

function fileView({ id, source, problem, synced }) {
  async function remove() {
    const back = synced ? " It will be back when the server next reads its folder, unless you move it out of there." : "";
    if (!confirm(`Remove ${source} from the collection? The file itself is not deleted.${back}`)) return;
    try {
      await api.remove("sources", { source: id });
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

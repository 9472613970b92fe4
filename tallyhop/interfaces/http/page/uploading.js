// Adding files: what to do about names that are taken, batches, and an account of an upload that was cut off.

import * as api from "./api.js";
import { counted, element, forThePage, openDialog } from "./dom.js";

const BATCH_FILES = 50;
const BATCH_BYTES = 900_000; // under the smallest limit that a server can have; a larger file goes alone
const MOST_NAMED = 10;
const waiting = new Set();

addEventListener("beforeunload", (event) => waiting.size && event.preventDefault());

const noteWaiting = () => (sessionStorage.waiting = JSON.stringify([...waiting]));

/** What the last upload in this tab left undone, less the files that arrived after all. */
export function cutOff(taken) {
  const names = JSON.parse(sessionStorage.waiting ?? "[]").filter((name) => !taken.has(name));
  noteWaiting();
  const more = names.length > MOST_NAMED ? `, and ${names.length - MOST_NAMED} more` : "";
  return names.length ? `The upload was cut off before ${counted(names.length, "file")}: ${names.slice(0, MOST_NAMED).join(", ")}${more}. Add them again.` : "";
}

export async function filesIn(entry, file) {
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

function askAbout(name, hasOthers) {
  return new Promise((resolve) => {
    const every = element("input", { type: "checkbox" });
    const buttons = ["Replace", "Keep both", "Skip"].map((each) => element("button.quiet", { onclick: () => dialog.close(each) }, each));
    const rest = hasOthers && element("label", {}, every, " Do the same for the others");
    const dialog = openDialog(`There is already a file called ${name}`, element("div.body", {}, rest, element("div.controls", {}, buttons)), "small");
    dialog.addEventListener("close", () => resolve([dialog.returnValue || "Skip", every.checked]));
  });
}

async function settled(files, taken) {
  const chosen = new Map();
  const isTaken = (name) => taken.has(name) || chosen.has(name) || waiting.has(name);
  let [verdict, isForAll] = ["", false];
  for (const [at, [name, file]] of files.entries()) {
    const isClash = isTaken(name);
    if (isClash && !isForAll) [verdict, isForAll] = await askAbout(name, at + 1 < files.length);
    let free = name;
    for (let n = 2; isClash && verdict === "Keep both" && isTaken(free); n++) free = name.replace(/((?:\.[^./]+)?(?:\.gz)?)$/, ` (${n})$1`);
    if (!isClash || verdict !== "Skip") chosen.set(free, file);
  }
  return [...chosen];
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

/** `taken` has the names of earlier uploads. `tell(news, problems)` changes this upload's own notice. */
export async function add(given, taken, tell) {
  const files = await settled(given, taken);
  const totals = { added: 0, updated: 0, unchanged: 0 };
  const problems = new Set();
  let done = 0;
  for (const [name] of files) waiting.add(name);
  for (const batch of batches(files)) {
    noteWaiting();
    tell([`Reading ${counted(files.length, "file")}…`, element("progress", { max: files.length, value: done || null })], [...problems]);
    try {
      const report = await api.upload(batch);
      for (const outcome in totals) totals[outcome] += report[outcome];
      for (const { source, reason } of report.skipped) problems.add(`Skipped ${source}: ${reason}.`);
      for (const warning of report.warnings.map(forThePage).filter(Boolean)) problems.add(warning);
    } catch (error) {
      problems.add(`${batch.length > 1 ? counted(batch.length, "file") : batch[0][0]} not added. ${error.message}`);
      if (!error.status) await new Promise((later) => setTimeout(later, 1000)); // the page may be unloading
    }
    for (const [name] of batch) waiting.delete(name);
    done += batch.length;
  }
  noteWaiting();
  const outcomes = Object.entries(totals).filter(([, n]) => n);
  tell([outcomes.map(([outcome, n]) => `${counted(n, "file")} ${outcome}.`).join(" ")], [...problems]);
}

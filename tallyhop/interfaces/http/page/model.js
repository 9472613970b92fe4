// The data model: each kind with its key, types, references and first rows, and the means to correct them.

import * as api from "./api.js";
import { counted, element, openDialog, showingErrors, sqlName } from "./dom.js";
import { resultView } from "./records.js";

const TYPES = ["text", "number", "percent", "date", "boolean", "list"];

export function choice(label, options, chosen, onchange, disabled = false) {
  const listed = [...new Set([...options, chosen])].map((each) => element("option", { value: each, selected: each === chosen && "" }, each || "none"));
  return element("select", { "aria-label": label, onchange, disabled: disabled && "" }, listed);
}

/** `changed` is called after each correction. */
export function showModel(readOnly, changed) {
  const body = element("div.body");
  let name;

  /** `focus` is the label of the control that was used. */
  async function draw(focus) {
    const [{ kinds }, { yaml }] = await Promise.all([api.get("catalog"), api.get("schema")]);
    const kind = kinds.find((each) => each.name === name) ?? kinds[0];
    if (!kind) return body.replaceChildren(element("p.muted", {}, "The collection is empty."));
    const setting = (text) =>
      showingErrors(body, async ({ target }) => {
        await api.post("schema", { yaml: text(target.value) });
        await Promise.all([draw(target.ariaLabel), changed()]);
      });
    const entry = (of) => setting((value) => JSON.stringify({ kinds: { [kind.name]: of(value) } }));
    const pick = showingErrors(body, ({ target }) => ((name = target.value), draw(target.ariaLabel)));
    const labels = kind.fields.map((field) => field.name);
    const box = element("textarea.understood", { "aria-label": "Schema", spellcheck: "false", readonly: readOnly && "" }, yaml);
    body.replaceChildren(
      element(
        "div.controls",
        {},
        element("label", {}, "Kind ", choice("Kind", kinds.map((each) => each.name), kind.name, pick)),
        element("label", {}, "Key ", choice("Key", labels, kind.key.join(", "), entry((key) => ({ key })), readOnly)),
        element("span.muted", {}, `${counted(kind.count, "record")}. ${kind.evidence.join(" ")}`),
      ),
      ...kind.doubts.map((doubt) => element("p.warning", {}, doubt)),
      fieldsView(kind, kinds, entry, readOnly),
      element("h3", {}, "First rows"),
      resultView(await api.query(`SELECT _name, * FROM ${sqlName(kind.name)} LIMIT 8`)),
      element("details.query", {}, element("summary", {}, "The whole schema"), box, !readOnly && element("button.quiet", { onclick: setting(() => box.value) }, "Save")),
    );
    [...body.querySelectorAll("select")].find((each) => each.ariaLabel === focus)?.focus();
  }

  openDialog("Data model", body);
  showingErrors(body, () => draw())();
}

function fieldsView(kind, kinds, entry, readOnly) {
  const rows = kind.fields.map(({ name, type, unit, count, values, refers_to: target, sql }) => {
    const column = (key, of = (value) => value) => entry((value) => ({ columns: { [name]: { [key]: of(value) } } }));
    const isFixed = readOnly || Boolean(sql);
    const cells = [
      choice(`Type of ${name}`, TYPES, unit ?? type, column("type"), isFixed),
      choice(`What ${name} refers to`, ["", ...kinds.map((each) => each.name)], target ?? "", column("refers_to", (value) => value || false), isFixed),
      counted(count, "record"),
      sql ?? values.slice(0, 4).join(", "),
    ];
    return element("tr", {}, element("th", { scope: "row" }, name), cells.map((cell) => element("td", {}, cell)));
  });
  const head = ["Column", "Type", "Refers to", "In", "Such as"].map((each) => element("th", { scope: "col" }, each));
  return element("div.table", {}, element("table", {}, element("thead", {}, element("tr", {}, head)), element("tbody", {}, rows)));
}

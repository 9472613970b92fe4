// A chart of a table of two columns: a line for periods, else bars.

import { element, figure, number } from "./dom.js";

const MOST_BARS = 12;
const MOST_NAMED = 6;
const PERIOD = /^(19|20)\d\d([- ]?Q[1-4]|-\d\d(-\d\d)?)?$/;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function line(points, low, range) {
  const every = Math.ceil(points.length / MOST_NAMED);
  const placed = points.map((point, n) => ({ ...point, x: 60 + (600 * n) / (points.length - 1), y: 150 - (125 * (point.value - low)) / range }));
  const labels = placed
    .filter((_, n) => n % every === 0)
    .flatMap(({ x, y, name, text }) => [shape("circle", { cx: x, cy: y, r: 3 }), shape("text", { x, y: 172 }, name), shape("text", { x, y: y - 9 }, text)]);
  const path = shape("polyline", { points: placed.map(({ x, y }) => `${x},${y}`).join(" ") });
  return shape("svg", { viewBox: "0 0 720 180", role: "img", "aria-label": "A line of the table's figures" }, path, ...labels);
}

function bars(points, low, range) {
  const percent = (amount) => `${(100 * amount) / range}%`;
  const rows = points.map(({ name, value, text }) => {
    const style = { marginLeft: percent(Math.min(value, 0) - low), width: percent(Math.abs(value)) };
    const track = element("span.track", {}, element("i", { style }));
    return element("li", {}, element("span.name", { title: name }, name), track, element("b", {}, text));
  });
  return element("ul", {}, rows);
}

/** Gives a title and the chart, or nothing where one would not help. */
export function chartOf({ table, sql }) {
  if (table?.columns.length !== 2 || table.rows.length < 2 || !/\bGROUP BY\b/i.test(sql)) return null;
  const all = table.rows.map(([name, value]) => ({ name: String(name ?? "not stated"), value, text: figure(value, table.columns[1].unit) }));
  if (!all.every(({ value }) => typeof value === "number")) return null;
  const isTimed = all.length === table.total_rows && all.every(({ name }, n) => PERIOD.test(name) && (!n || all[n - 1].name < name));
  const points = isTimed ? all : all.slice(0, MOST_BARS);
  const low = Math.min(0, ...points.map(({ value }) => value));
  const range = Math.max(0, ...points.map(({ value }) => value)) - low || 1;
  const title = points.length < table.total_rows ? `The first ${MOST_BARS} of ${number(table.total_rows)} groups` : `By ${table.columns[0].name}`;
  return [title, (isTimed ? line : bars)(points, low, range)];
}

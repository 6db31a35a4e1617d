"use strict";
// Text enters the page as text nodes alone, so nothing from a golden file can become markup.

const PAGE = 200;
const COMMON = 3;
const NO_TARGET = "(none)";
const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const isBad = (test) => report.statuses[test.status];
const hidden = new Set();
let chosen = null;

function make(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.flat().filter((child) => child != null));
  return node;
}

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const cases = grouped(report.tests.filter((test) => test.case), (test) => test.case);
const rank = (test) => (isBad(test) ? 0 : test.warnings ? 1 : 2);
const badFirst = [...report.tests].sort((a, b) => rank(a) - rank(b));

// Draws a page of items at a time, so that the cost does not grow with the run.
function paged(parent, items, draw, size = PAGE, start = 0) {
  parent.append(...items.slice(start, start + size).map(draw));
  const left = items.length - start - size;
  if (left <= 0) return;
  const more = make("button", "more", `show more (${left} left)`);
  more.onclick = () => {
    more.remove();
    paged(parent, items, draw, size, start + size);
  };
  parent.append(more);
}

function badge(status) {
  const tone = report.statuses[status] ? "bad" : status === "PASS" ? "good" : "aside";
  return make("span", `status ${tone}`, status);
}

function testButton(test, className, ...label) {
  const button = make("button", className, badge(test.status), ...label);
  if (test.warnings) button.append(make("span", "status aside", "warning"));
  button.title = test.id;
  if (test === chosen) button.setAttribute("aria-current", "true");
  button.onclick = () => choose(test);
  return button;
}

// A case's PARAM rows by its targets.
function grid(tests) {
  const columnOf = (test) => test.column ?? "IR";
  const columns = [...new Set(tests.map(columnOf))];
  const head = make("tr", "", make("th", ""), columns.map((name) => make("th", "", name)));
  const table = make("table", "grid", head);
  paged(table, [...grouped(tests, (test) => test.row ?? "")], ([row, own]) => {
    const cells = columns.map((name) => own.filter((test) => columnOf(test) === name));
    const drawn = cells.map((cell) => make("td", "", cell.map((test) => testButton(test, ""))));
    return make("tr", "", make("th", "", row), drawn);
  }, 50);
  return table;
}

const marked = (pieces) => pieces.map((piece, at) => (at % 2 ? make("mark", "", piece) : piece));

function sides(rows) {
  return make("table", "sides", rows.map(([kind, left, right]) => {
    const cell = (pieces, tone) =>
      make("td", pieces && kind === "changed" ? tone : "", marked(pieces ?? []));
    return make("tr", kind, cell(left, "old"), cell(right, "new"));
  }));
}

// A line of carets becomes a mark on the line above it.
function underlined(lines) {
  const out = [];
  lines.forEach((line, at) => {
    if (at === 0 || !/^\s*\^[\s^]*$/.test(line)) return out.push(make("div", "", line));
    const above = [...lines[at - 1]];
    const [from, to] = [line.indexOf("^"), line.lastIndexOf("^") + 1];
    const pieces = [above.slice(0, from), above.slice(from, to), above.slice(to)];
    out[out.length - 1] = make("div", "", marked(pieces.map((piece) => piece.join(""))));
  });
  return out;
}

function body(block) {
  if (block.rows) return sides(block.rows);
  return make("pre", "", block.style === "marked" ? underlined(block.lines) : block.lines.join("\n"));
}

function titled(number) {
  const block = report.blocks[number];
  return make("section", "", block.title ? make("h3", "", block.title) : null, body(block));
}

function errorMap({ title, shape, cells }) {
  const canvas = make("canvas", "");
  [canvas.width, canvas.height] = [cells[0].length, cells.length];
  const scale = Math.max(4, Math.min(24, Math.floor(480 / Math.max(canvas.width, canvas.height))));
  canvas.style.width = `${canvas.width * scale}px`;
  const context = canvas.getContext("2d");
  cells.forEach((row, y) => row.forEach((share, x) => {
    context.fillStyle = share ? `rgba(207, 34, 46, ${0.35 + 0.65 * share})` : "#8882";
    context.fillRect(x, y, 1, 1);
  }));
  const axes = shape.length > 1 ? " The last axis runs across, and the others down." : "";
  const legend = make("div", "dim", `Red holds wrong elements; the stronger, the more.${axes}`);
  const heading = make("h3", "", `where ${title} is wrong, in its shape (${shape.join(", ")})`);
  return make("section", "", heading, canvas, legend);
}

function failure({ lines, blocks, hint, maps }) {
  const [[, message], ...rest] = lines;
  const drawn = blocks.map(titled);
  // The two sides of a mismatch come first, each with its mark.
  if (blocks.length > 1 && blocks.slice(0, 2).every((n) => report.blocks[n].style === "marked")) {
    drawn.splice(0, 2, make("div", "pair", drawn[0], drawn[1]));
  }
  return make(
    "section", "",
    make("p", "message", message),
    rest.length ? make("pre", "", rest.map(([role, text]) => make("div", role, text))) : null,
    maps.map(errorMap),
    drawn,
    hint ? make("p", "", `hint: ${hint}`) : null,
  );
}

// The IR after a step, drawn when it is opened. Lines that the step before lacks are tinted.
function step(number, at, all) {
  const block = report.blocks[number];
  const details = make("details", "step", make("summary", "", block.title));
  const draw = () => {
    if (details.children.length > 1) return;
    const earlier = at > 0 && report.blocks[all[at - 1]].lines;
    if (!earlier || !block.lines) return details.append(body(block));
    const old = new Set(earlier.map((line) => line.trim()));
    const lines = block.lines.map((line) => make("div", old.has(line.trim()) ? "" : "new", line));
    details.append(make("pre", "", lines));
  };
  details.ontoggle = draw;
  if (at === all.length - 1) {
    details.open = true;
    draw();
  }
  return details;
}

function choose(test) {
  chosen = test;
  for (const button of byId("tests").querySelectorAll("button[title]")) {
    if (button.title === test.id) button.setAttribute("aria-current", "true");
    else button.removeAttribute("aria-current");
  }
  const siblings = cases.get(test.case) ?? [];
  byId("detail").replaceChildren(make(
    "div", "",
    make("h2", "", badge(test.status), ` ${test.id} `, make("span", "dim", `${test.ms ?? 0} ms`)),
    test.reason ? make("p", "", test.reason) : null,
    test.meaning ? make("p", "meaning", test.meaning) : null,
    (test.failures ?? []).map(failure),
    (test.diff ?? []).map(titled),
    (test.warnings ?? []).map(failure),
    (test.notes ?? []).map((note) => make("p", "dim", `note: ${note}`)),
    (test.output ?? []).map(titled),
    test.commands ? make("pre", "", test.commands.join("\n")) : null,
    test.steps ? [make("h3", "", "the IR after each step"), ...test.steps.map(step)] : null,
    siblings.length > 1 ? [make("h3", "", "the tests of this case"), grid(siblings)] : null,
  ));
  byId("detail").scrollTop = 0;
}

const listed = (test) => testButton(test, "test", make("span", "", test.id));

// The rare groups come first here, and only they are open.
function listGroups(nav, tests) {
  const left = new Map(tests.map((test) => [test.id, test]));
  const groups = [...report.groups].reverse().map(({ title, tests: ids }) => {
    const own = ids.map((id) => left.get(id)).filter(Boolean);
    for (const id of ids) left.delete(id);
    return { title, own };
  });
  groups.push({ title: "other tests", own: [...left.values()] });
  paged(nav, groups.filter(({ own }) => own.length), ({ title, own }) => {
    const details = make("details", "group", make("summary", "", title));
    details.open = own.length < COMMON || own.some((test) => isBad(test) && left.has(test.id));
    paged(details, own, listed);
    return details;
  });
}

function list() {
  const word = byId("search").value.toLowerCase();
  const target = byId("target").value;
  const tests = badFirst.filter((test) =>
    !hidden.has(test.status) &&
    (!target || target === (test.target ?? NO_TARGET)) &&
    test.id.toLowerCase().includes(word));
  byId("count").textContent = `${tests.length} of ${report.tests.length}`;
  const nav = byId("tests");
  nav.replaceChildren();
  if (byId("view").value === "list") {
    paged(nav, tests, listed);
  } else if (byId("view").value === "groups") {
    listGroups(nav, tests);
  } else {
    const names = [...new Set(tests.map((test) => test.case))];
    const draw = (name) => make("section", "", make("h3", "", name), grid(cases.get(name)));
    paged(nav, names.filter((name) => cases.get(name)?.length > 1), draw, 20);
  }
  if (!nav.children.length) nav.append(make("p", "dim", "Nothing fits these filters."));
}

function start() {
  byId("totals").append(make("span", report.ok ? "good" : "bad", report.totals));
  const counts = grouped(report.tests, (test) => test.status);
  for (const status of Object.keys(report.statuses).filter((name) => counts.has(name))) {
    const box = Object.assign(make("input", ""), { type: "checkbox", checked: true, value: status });
    box.onchange = () => {
      if (box.checked) hidden.delete(status);
      else hidden.add(status);
      list();
    };
    byId("statuses").append(make("label", "", box, badge(status), ` ${counts.get(status).length}`));
  }
  const targets = new Set(report.tests.map((test) => test.target ?? NO_TARGET));
  byId("target").append(...[...targets].sort().map((name) => new Option(name, name)));
  byId("search").oninput = byId("target").onchange = byId("view").onchange = list;
  const hasCommon = report.groups.some((group) => group.tests.length >= COMMON);
  if (hasCommon) byId("view").value = "groups";
  list();
  const rarest = hasCommon && report.tests.find((test) => test.id === report.groups.at(-1).tests[0]);
  if (badFirst.length) choose(rarest || badFirst[0]);
}

start();

"use strict";
// Text enters the page as text nodes alone, so nothing from a golden file can become markup.

const PAGE = 200;
const COMMON = 3;
const NO_TARGET = "(none)";
const MEANING_TONES = { proved: "good", refuted: "bad", undecided: "aside" };
const byId = (id) => document.getElementById(id);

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

// ---- The results

const report = JSON.parse(byId("data").textContent);
const isBad = (test) => report.statuses[test.status];
const isRefuted = (test) => test.meaning === "refuted";
const rank = (test) => (isRefuted(test) ? 0 : isBad(test) ? 1 : test.warnings ? 2 : 3);
const badFirst = [...report.tests].sort((a, b) => rank(a) - rank(b));
const testsById = new Map(report.tests.map((test) => [test.id, test]));
const cases = grouped(report.tests.filter((test) => test.case), (test) => test.case);
const OTHERS = { tests: [] };
const rareFirst = [...report.groups].reverse().concat(OTHERS);
const groupsById = new Map(rareFirst.flatMap((group) => group.tests.map((id) => [id, group])));
const groupOf = (test) => groupsById.get(test.id) ?? OTHERS;

// ---- The state, which the address holds

const NO_FILTERS = { hide: "", target: "", search: "" };
const hasCommonGroup = report.groups.some((group) => group.tests.length >= COMMON);
const DEFAULTS = { test: "", ...NO_FILTERS, view: hasCommonGroup ? "groups" : "list" };
// The groups that the reader has opened or closed since the last search.
const toggled = new Map();
let state = {};
let chosen = null;

function addressOf(changes) {
  const entries = Object.entries({ ...state, ...changes });
  return `#${new URLSearchParams(entries.filter(([key, value]) => value !== DEFAULTS[key]))}`;
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const entries = Object.entries(DEFAULTS).map(([key, usual]) => [key, given.get(key) ?? usual]);
  const found = Object.fromEntries(entries);
  show(Object.hasOwn(VIEWS, found.view) ? found : { ...found, view: DEFAULTS.view });
}

// Back skips a change that is `minor`, such as one more letter or arrow key.
function go(changes, minor = false) {
  show({ ...state, ...changes });
  if (minor) location.replace(addressOf({}));
  else location.hash = addressOf({});
}

const searchText = () => state.search.trim().toLowerCase();
const isHidden = (status) => state.hide.split(",").includes(status);
const isSought = (test) =>
  (!state.target || state.target === (test.target ?? NO_TARGET)) &&
  test.id.toLowerCase().includes(searchText());

// Redraws only what differs, so that the list keeps its place and its focus.
function show(next) {
  const changed = Object.keys(next).filter((key) => next[key] !== state[key]);
  if (!changed.length) return;
  state = next;
  if (changed.includes("search")) toggled.forEach((open, group) => open || toggled.delete(group));
  const sought = badFirst.filter(isSought);
  const tests = sought.filter((test) => !isHidden(test.status));
  const earlier = chosen;
  chosen = state.test ? testsById.get(state.test) : firstOf(tests);
  if (changed.some((key) => key !== "test") || (chosen && !linkTo(chosen))) {
    drawFilters(sought, tests);
    drawList(tests);
  }
  if (chosen !== earlier || !chosen) drawDetail();
  markChosen(changed.includes("test"));
}

function firstOf(tests) {
  if (state.view !== "groups") return tests[0];
  const members = grouped(tests, groupOf);
  return members.get(rareFirst.find((group) => members.has(group)))?.[0];
}

// ---- Parts of both the list and the detail

// Draws a page of items at a time, so that the cost does not grow with the run.
// It starts with as many pages as it takes to reach the item that `isNeeded`.
function paged(parent, items, draw, size, isNeeded) {
  const add = (start, end) => {
    parent.append(...items.slice(start, end).map(draw));
    if (end >= items.length) return;
    const more = make("button", "more", `show more (${items.length - end} left)`);
    more.onclick = () => {
      const last = more.previousElementSibling;
      more.remove();
      add(end, end + size);
      const first = last.nextElementSibling;
      (first.querySelector("summary, a") ?? first).focus();
    };
    parent.append(more);
  };
  add(0, size * Math.max(1, Math.ceil((items.findIndex(isNeeded) + 1) / size)));
}

const holdsChosen = ([, tests]) => tests.includes(chosen);
const tag = (tone, text) => make("span", `tag ${tone}`, text);
const meaningTag = (meaning) => (meaning ? tag(MEANING_TONES[meaning], meaning) : null);

function badge(status) {
  const tone = report.statuses[status] ? "bad" : status === "PASS" ? "good" : "aside";
  return make("span", `status ${tone}`, status);
}

function testLink(test, className, ...label) {
  const tags = [meaningTag(test.meaning), test.warnings ? tag("aside", "warning") : null];
  const link = make("a", className, badge(test.status), label, tags);
  link.title = test.id;
  link.href = addressOf({ test: test.id });
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go({ test: test.id });
  };
  return link;
}

// A case's PARAM rows by its targets.
function grid(tests) {
  const columnOf = (test) => test.column ?? "IR";
  const columns = [...new Set(tests.map(columnOf))];
  const head = make("tr", "", make("th", ""), columns.map((name) => make("th", "", name)));
  const table = make("table", "grid", head);
  paged(table, [...grouped(tests, (test) => test.row ?? "")], ([row, own]) => {
    const cells = columns.map((name) => own.filter((test) => columnOf(test) === name));
    const drawn = cells.map((cell) => make("td", "", cell.map((test) => testLink(test, ""))));
    return make("tr", "", make("th", "", row), drawn);
  }, 50, holdsChosen);
  return table;
}

// ---- The detail of one test

const marked = (pieces) => pieces.map((piece, at) => (at % 2 ? make("mark", "", piece) : piece));

function sides(rows) {
  return make("table", "sides", rows.map(([kind, left, right]) => {
    const cell = (pieces, tone) =>
      make("td", !pieces ? "absent" : kind === "changed" ? tone : "", marked(pieces ?? []));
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
function step({ steps, blamed }, at) {
  const block = report.blocks[steps[at]];
  const isBlamed = blamed?.includes(at);
  const label = isBlamed ? tag("bad", blamed.length > 1 ? "one of these is blamed" : "blamed") : null;
  const details = make("details", "step", make("summary", "", block.title, label));
  const draw = () => {
    if (details.children.length > 1) return;
    const earlier = at > 0 && report.blocks[steps[at - 1]].lines;
    if (!earlier || !block.lines) return details.append(body(block));
    const old = new Set(earlier.map((line) => line.trim()));
    const lines = block.lines.map((line) => make("div", old.has(line.trim()) ? "" : "new", line));
    details.append(make("pre", "", lines));
  };
  details.ontoggle = draw;
  details.open = blamed ? isBlamed : at === steps.length - 1;
  if (details.open) draw();
  return details;
}

function detail(test) {
  const siblings = cases.get(test.case) ?? [];
  const steps = (test.steps ?? []).map((_, at) => step(test, at));
  return make(
    "div", "",
    make("h2", "", badge(test.status), ` ${test.id} `, make("span", "dim", `${test.ms ?? 0} ms`)),
    test.reason ? make("p", "", test.reason) : null,
    test.meaning ? make("p", `meaning ${test.meaning}`, meaningTag(test.meaning), test.proof) : null,
    (test.failures ?? []).map(failure),
    (test.diff ?? []).map(titled),
    (test.warnings ?? []).map(failure),
    (test.notes ?? []).map((note) => make("p", "dim", `note: ${note}`)),
    (test.output ?? []).map(titled),
    test.commands ? make("pre", "", test.commands.join("\n")) : null,
    steps.length ? [make("h3", "", "the IR after each step"), ...steps] : null,
    siblings.length > 1 ? [make("h3", "", "the tests of this case"), grid(siblings)] : null,
  );
}

function drawDetail() {
  const lack = state.test ? `This report has no test ${state.test}.` : "";
  byId("detail").replaceChildren(chosen ? detail(chosen) : make("p", "dim", lack));
  byId("detail").scrollTop = 0;
  document.title = chosen ? `${chosen.id} - goldtest` : "goldtest";
}

// ---- The list

const nav = byId("tests");
const linkTo = (test) => [...nav.querySelectorAll("a")].find((link) => link.title === test.id);

function asList(parent, tests) {
  const draw = (test) => testLink(test, "test", make("span", "id", test.id));
  paged(parent, tests, draw, PAGE, (test) => test === chosen);
}

function groupHeading(group, count) {
  const total = group === OTHERS ? report.tests.length - groupsById.size : group.tests.length;
  const share = count < total ? `${count} of ${total}` : total;
  const noun = `${group === OTHERS ? "other " : ""}test${total === 1 ? "" : "s"}`;
  const examples = (group.example ?? []).map((line) => make("code", "", line));
  return make("summary", "", `${share} ${noun}`, meaningTag(group.meaning), examples);
}

// Only a common group that nobody has asked about starts closed.
function drawGroup([group, tests]) {
  const details = make("details", "group", groupHeading(group, tests.length));
  const isRare = tests.length < COMMON || (group === OTHERS && tests.some(isBad));
  const isAskedFor = searchText() !== "" || tests.some((test) => test.id === state.test);
  details.open = toggled.get(group) ?? (isRare || isAskedFor);
  details.firstChild.onclick = () => void toggled.set(group, !details.open);
  asList(details, tests);
  return details;
}

function asGroups(parent, tests) {
  const members = grouped(tests, groupOf);
  const groups = rareFirst.filter((group) => members.has(group));
  paged(parent, groups.map((group) => [group, members.get(group)]), drawGroup, PAGE, holdsChosen);
}

function asGrids(parent, tests) {
  const fitting = new Set(tests);
  const draw = ([name]) => {
    const own = cases.get(name).filter((test) => fitting.has(test));
    return make("section", "", make("h3", "", name), grid(own));
  };
  const hasGrid = (test) => cases.get(test.case)?.length > 1;
  paged(parent, [...grouped(tests.filter(hasGrid), (test) => test.case)], draw, 20, holdsChosen);
  asList(parent, tests.filter((test) => !hasGrid(test)));
}

const VIEWS = { list: asList, groups: asGroups, grids: asGrids };

function drawList(tests) {
  nav.replaceChildren();
  VIEWS[state.view](nav, tests);
  if (!nav.children.length) nav.append(make("p", "dim", "Nothing fits these filters."));
}

// A test that `isNew` in the address is brought into view.
function markChosen(isNew) {
  for (const link of document.querySelectorAll("main a")) {
    link.ariaCurrent = link.title === chosen?.id ? "true" : null;
    link.href = addressOf({ test: link.title });
  }
  const link = isNew && state.test && chosen && linkTo(chosen);
  if (!link) return;
  link.closest("details:not([open])")?.firstChild.click();
  link.scrollIntoView({ block: "nearest" });
}

// ---- The keys

// Moves the focus to the next or the previous row of the list, and shows a test that is there.
function move(offset) {
  const isShown = (row) => row.matches("summary") || !row.closest("details:not([open])");
  const rows = [...nav.querySelectorAll("a, summary, .more")].filter(isShown);
  const isInList = rows.includes(document.activeElement);
  const from = rows.indexOf(isInList ? document.activeElement : chosen && linkTo(chosen));
  const row = rows[from < 0 ? 0 : from + offset];
  row?.focus();
  if (row?.matches("a")) go({ test: row.title }, true);
}

function fold(open) {
  const details = document.activeElement.closest(".group");
  if (!details || details.open === open) return;
  details.firstChild.click();
  details.firstChild.focus();
}

function enterDetail() {
  if (document.activeElement.matches("a")) go({ test: document.activeElement.title });
  byId("detail").focus();
}

// What each key does, and where the focus must be for that.
const KEYS = {
  ArrowDown: ["body, nav, nav *, input", () => move(1)],
  ArrowUp: ["body, nav, nav *", () => move(-1)],
  ArrowRight: [".group *", () => fold(true)],
  ArrowLeft: [".group *", () => fold(false)],
  Enter: ["body, nav a, #search", enterDetail],
  Escape: ["article, article *", () => move(0)],
};

function press(event) {
  const [where, act] = KEYS[event.key] ?? [];
  const isPlain = !(event.altKey || event.ctrlKey || event.metaKey || event.shiftKey);
  if (!act || !isPlain || !event.target.matches(where)) return;
  event.preventDefault();
  act();
}

// ---- The header

// A status counts the tests that the other filters leave.
function drawFilters(sought, tests) {
  const counts = grouped(sought, (test) => test.status);
  for (const box of byId("statuses").querySelectorAll("input")) {
    box.checked = !isHidden(box.value);
    box.parentNode.lastChild.textContent = ` ${counts.get(box.value)?.length ?? 0}`;
  }
  for (const key of ["target", "search", "view"]) {
    if (byId(key).value !== state[key]) byId(key).value = state[key];
  }
  byId("count").textContent = `${tests.length} of ${report.tests.length}`;
  byId("clear").disabled = Object.keys(NO_FILTERS).every((key) => !state[key]);
}

function drawTotals() {
  const failing = report.tests.filter(isBad).length;
  const refuted = report.tests.filter(isRefuted).length;
  byId("totals").append(
    make("span", failing ? "bad" : report.ok ? "good" : "aside", `${failing} failing`),
    refuted ? tag("bad", `${refuted} refuted`) : "",
    make("span", "dim", report.totals),
  );
}

function start() {
  drawTotals();
  const present = new Set(report.tests.map((test) => test.status));
  for (const status of Object.keys(report.statuses).filter((name) => present.has(name))) {
    const box = Object.assign(make("input", ""), { type: "checkbox", value: status });
    byId("statuses").append(make("label", "", box, badge(status), " "));
  }
  const targets = new Set(report.tests.map((test) => test.target ?? NO_TARGET));
  byId("target").append(...[...targets].sort().map((name) => new Option(name, name)));

  byId("statuses").onchange = () => {
    const unchecked = [...byId("statuses").querySelectorAll("input:not(:checked)")];
    go({ hide: unchecked.map((box) => box.value).join(",") });
  };
  byId("target").onchange = () => go({ target: byId("target").value });
  byId("view").onchange = () => go({ view: byId("view").value });
  byId("search").oninput = ({ target: { value } }) => go({ search: value }, value && state.search);
  byId("clear").onclick = () => go(NO_FILTERS);
  document.onkeydown = press;
  window.onhashchange = readAddress;
  readAddress();
}

start();

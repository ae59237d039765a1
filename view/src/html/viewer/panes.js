
// The lists and the inspector. Names from the input reach the page as text nodes only.

/** The browser lays out only the groups of rows that are in sight. */
const ROWS_IN_GROUP = 100;
/** How many nodes the inspector lists in one place. */
const MAX_CHIPS = 40;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  children.forEach(child => made.append(child));
  return made;
}

/** Has a click on an element select a node of a step, by default of the one that is shown. */
function linked(made, number, step) {
  if (number !== null && number !== undefined) made.dataset.node = number;
  if (step !== undefined) made.dataset.step = step;
  return made;
}

function row(className, gutter, ...children) {
  const made = element("div", `row ${className}`, ...children);
  made.dataset.gutter = gutter;
  return made;
}

function grouped(rows) {
  return Array.from({ length: Math.ceil(rows.length / ROWS_IN_GROUP) }, (_, index) => {
    const group = element("div", "rows", ...rows.slice(index * ROWS_IN_GROUP, (index + 1) * ROWS_IN_GROUP));
    group.style.setProperty("--rows", group.childElementCount);
    return group;
  });
}

const note = text => element("p", "faint", text);
const caption = node => `${node.number} ${node.label}`;
const whereIs = ({ name, line, offset }) => line ? `${name} (${line})` : `${name} @${offset}`;
const nodeRow = (node, className = "", step) => linked(row(className, node.number, node.line || `    ${node.label}`), node.number, step);

function instructionRow({ offset, text, number }) {
  const last = dump.steps.length - 1, node = nodesAt(last).get(number);
  const origin = node ? element("small", "", `${caption(node)}  ${places[node.place].line ?? ""}`) : "";
  const made = row("", `0x${offset.toString(16)}`, text.padEnd(32), origin);
  made.dataset.emitter = number;
  return node ? linked(made, number, last) : made;
}

const panes = {
  text: step => grouped([...nodesAt(step).values()].filter(node => node.line).map(node => nodeRow(node))),

  changes(step) {
    const { added, removed, changed } = changesAt(step), replaced = new Map(dump.steps[step].replaced);
    const removal = node => {
      const made = nodeRow(node, "removed", step - 1), heir = nodesAt(step).get(replaced.get(node.number));
      if (heir) made.append(element("small", "", `replaced by ${caption(heir)}`));
      return made;
    };
    const change = node => [nodeRow(nodesAt(step - 1).get(node.number), "removed", step), nodeRow(node, "added", step)];
    const sections = [["Added", added, node => nodeRow(node, "added", step)], ["Removed", removed, removal], ["Changed", changed, change]];
    const shown = sections.filter(([, nodes]) => nodes.length > 0);
    if (shown.length === 0) return [note(step === 0 ? "This is the first graph." : "This step has changed no node.")];
    return shown.flatMap(([title, nodes, rowsOf]) => [element("h2", "", `${title}: ${nodes.length}`), ...grouped(nodes.flatMap(rowsOf))]);
  },

  code() {
    if (dump.code.length === 0) return [note("This dump has no machine code.")];
    return [...(dump.note ? [note(dump.note)] : []), ...grouped(dump.code.map(instructionRow))];
  },

  inlining() {
    const callRow = ({ depth, callee, isInlined, reason, place }) => {
      const outcome = element("span", isInlined ? "plus" : "minus", isInlined ? "inlined" : "called");
      const made = row("", `@${places[place].offset}`, `${"  ".repeat(depth)}${callee}: `, outcome, ` (${reason})`);
      made.append(element("small", "", places[place].line ?? ""));
      made.dataset.place = place;
      return made;
    };
    return dump.calls.length === 0 ? [note("No call was considered for inlining.")] : grouped(dump.calls.map(callRow));
  },
};

function chip(step, number) {
  const node = nodesAt(step).get(number);
  return linked(element("button", `chip ${node.sort}`, caption(node)), number, step);
}

function limited(items, show) {
  const more = items.length - MAX_CHIPS;
  return [...items.slice(0, MAX_CHIPS).map(show), ...(more > 0 ? [element("span", "faint", `and ${more} more`)] : [])];
}

function neighbourhood(step, number) {
  const { above, below } = neighboursAt(step, number), arrow = name => element("span", "faint", `↓ ${name}`);
  return [
    element("div", "tier", ...limited(above, ([other, name]) => element("span", "", chip(step, other), arrow(name)))),
    element("div", "tier", chip(step, number)),
    element("div", "tier", ...limited(below, ([other, name]) => element("span", "", arrow(name), chip(step, other)))),
  ];
}

function sourceOf(node) {
  return stackOf(node.place).map(index => places[index]).flatMap((place, depth) => [
    element("p", depth > 0 ? "faint" : "", (depth > 0 ? "inlined into " : "") + whereIs(place)),
    ...(place.text === null ? [] : [element("p", "", element("code", "", place.text))]),
  ]);
}

/** A line for each step that has made, replaced or removed the nodes. */
function historyOf(lineage) {
  return lineage.flatMap((numbers, step) => {
    if (String(numbers) === String(lineage[step - 1] ?? [])) return [];
    const nodes = numbers.length > 0 ? limited(numbers, number => chip(step, number)) : ["removed"];
    return [element("p", "", linked(element("a", "", dump.steps[step].title), null, step), " ", ...nodes)];
  });
}

function inspect({ step, lineage, emitters }) {
  if (!lineage) return [note("Click a node, in the graph or in a list, to follow it from its source to its machine code.")];
  const node = nodesAt(step).get(lineage[step][0]), section = (title, id, children) => {
    const made = element("div", "", element("h2", "", title), ...children);
    return Object.assign(made, { id });
  };
  const instructions = dump.code.filter(({ number }) => emitters.has(number));
  const code = instructions.length > 0 ? element("div", "rows", ...limited(instructions, instructionRow)) : note("It has none.");
  return [
    node ? element("code", "", node.line.trim() || node.label) : note("The node is not in this graph."),
    ...(node ? [section("Neighbours", "neighbours", neighbourhood(step, node.number)), section("Source", "source", sourceOf(node))] : []),
    section("Through the phases", "history", historyOf(lineage)),
    ...(dump.code.length > 0 ? [section("Machine code", "instructions", [code])] : []),
  ];
}

function duration(seconds) {
  return seconds < 1e-3 ? `${(seconds * 1e6).toFixed(0)} µs` : `${(seconds * 1e3).toFixed(1)} ms`;
}

function phaseRow({ title: name, seconds, graph, before, isBackEnd }, step) {
  const { added, removed } = changesAt(step), count = (sign, nodes) => nodes.length > 0 ? sign + nodes.length : "";
  const made = element("tr", seconds === null ? "suite" : graph === before && !isBackEnd ? "idle" : "",
    element("td", "", seconds === null ? `end of ${name}` : name),
    element("td", "", seconds === null ? "" : duration(seconds)),
    element("td", "", isBackEnd ? "" : String(nodesAt(step).size)),
    element("td", "plus", count("+", added)),
    element("td", "minus", count("−", removed)));
  return linked(made, null, step);
}

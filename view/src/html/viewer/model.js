// The dump, and what can be worked out from it. Nothing here touches the page.

const dump = JSON.parse(document.getElementById("dump").textContent);
const { places, nodes: records } = dump;

function cached(compute) {
  const known = new Map();
  return key => known.has(key) ? known.get(key) : known.set(key, compute(key)).get(key);
}

// The back end's steps show the last graph.
dump.steps.forEach((step, index) => {
  const run = dump.steps.slice(0, index + 1).filter(other => other.name === step.name).length;
  step.title = run > 1 ? `${step.name}:${run}` : step.name;
  step.isBackEnd = step.graph === null;
  step.before = dump.steps[index - 1]?.graph ?? null;
  step.graph ??= step.before;
});

const nodesOf = cached(graph => new Map((dump.graphs[graph]?.nodes ?? []).map(index => [records[index].number, records[index]])));
const nodesAt = step => nodesOf(dump.steps[step].graph);

/** For each node, those that use it or lead to it, with the names of their edges. */
const backEdgesOf = cached(graph => {
  const edges = new Map([...nodesOf(graph).keys()].map(number => [number, { users: [], predecessors: [] }]));
  for (const node of nodesOf(graph).values()) {
    node.inputs.forEach(([input, name]) => edges.get(input).users.push([node.number, name]));
    node.successors.forEach(([next, name]) => edges.get(next).predecessors.push([node.number, name]));
  }
  return edges;
});

function neighboursAt(step, number) {
  const node = nodesAt(step).get(number), { users, predecessors } = backEdgesOf(dump.steps[step].graph).get(number);
  return { above: [...predecessors, ...node.inputs], below: [...node.successors, ...users] };
}

/** What a step has added, removed and changed. Parsing counts as no change. */
const changesAt = cached(step => {
  const { graph, before } = dump.steps[step];
  if (before === null || before === graph) return { added: [], removed: [], changed: [] };
  const now = nodesOf(graph), then = nodesOf(before);
  return {
    added: [...now.values()].filter(node => !then.has(node.number)),
    removed: [...then.values()].filter(node => !now.has(node.number)),
    changed: [...now.values()].filter(node => (then.get(node.number) ?? node).line !== node.line),
  };
});

/** A place, and those of the calls that it was inlined at. */
function stackOf(place) {
  const stack = [];
  for (; place !== null; place = places[place].caller) stack.push(place);
  return stack;
}

/** Whether `heir`, which a step has added, does the work of `old`, which it has removed. */
const inherits = (heir, old) => old.kind === "Invoke" ? stackOf(heir.place).includes(old.place) : heir.place === old.place;
const copies = (copy, old) => copy.kind === old.kind && copy.place === old.place;
const doesWork = node => node.sort !== "input" && node.sort !== "information";

/** The nodes after a step that stand for these before it. */
function forward(step, numbers) {
  const { added, removed } = changesAt(step), replaced = new Map(dump.steps[step].replaced);
  const gone = removed.filter(node => numbers.includes(node.number)), working = gone.filter(doesWork);
  const kept = numbers.map(number => nodesAt(step).get(number)).filter(Boolean);
  const heirs = added.filter(node => doesWork(node) && (working.some(old => inherits(node, old)) || kept.some(old => copies(node, old))));
  const all = [...numbers, ...gone.map(node => replaced.get(node.number)), ...heirs.map(node => node.number)];
  return [...new Set(all)].filter(number => nodesAt(step).has(number));
}

/** The nodes before a step that these after it come from: those that they replace, or else those that they copy. */
function backward(step, numbers) {
  const { added, removed } = changesAt(step), before = nodesAt(step - 1);
  const fresh = added.filter(node => numbers.includes(node.number)), working = fresh.filter(doesWork);
  const replaced = dump.steps[step].replaced.filter(([, heir]) => fresh.some(node => node.number === heir)).map(([old]) => old);
  let origins = removed.filter(old => replaced.includes(old.number) || doesWork(old) && working.some(node => inherits(node, old)));
  if (origins.length === 0) {
    origins = [...before.values()].filter(old => working.some(node => copies(node, old)));
  }
  return [...new Set([...numbers, ...origins.map(node => node.number)])].filter(number => before.has(number));
}

/** For each step, the nodes that stand for one node of one step. */
function lineageOf(step, number) {
  const lineage = [];
  lineage[step] = [number];
  for (let later = step + 1; later < dump.steps.length; later++) lineage[later] = forward(later, lineage[later - 1]);
  for (let later = step; later > 0; later--) lineage[later - 1] = backward(later, lineage[later]);
  return lineage;
}

const nodesWithCode = new Set(dump.code.map(instruction => instruction.number));

/** The nodes whose instructions do the work of these nodes of the last graph. A value without any is part of its users'. */
function emittersOf(numbers) {
  const last = dump.steps.length - 1, reached = new Set(numbers);
  for (const number of reached) {
    const { isControl, kind } = nodesAt(last).get(number);
    if (!nodesWithCode.has(number) && kind !== "FrameState" && (!isControl || kind === "Read")) {
      backEdgesOf(dump.steps[last].graph).get(number).users.forEach(([user]) => reached.add(user));
    }
  }
  return new Set([...reached].filter(number => nodesWithCode.has(number)));
}

/** The nodes of a step that a query names: by number, by name, or by all of its words in their text, label or source. */
function search(step, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean), nodes = [...nodesAt(step).values()], name = query.trim();
  const isNamed = node => String(node.number) === name || /^(?:\S+: |\s*)(\S+) = /.exec(node.line)?.[1] === name;
  const fits = node => {
    const place = places[node.place], line = place.line?.toLowerCase() ?? "";
    const text = `${node.kind} ${node.label} ${node.line} ${place.name} ${line}`.toLowerCase();
    return words.every(word => /:\d+$/.test(word) ? line.endsWith(word) : text.includes(word));
  };
  const named = nodes.filter(isNamed);
  return words.length === 0 ? [] : (named.length > 0 ? named : nodes.filter(fits)).map(node => node.number);
}

/** The nodes of a step that come from the call at a place. */
function nodesFrom(step, place) {
  return [...nodesAt(step).values()].filter(node => stackOf(node.place).includes(place)).map(node => node.number);
}

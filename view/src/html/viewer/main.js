
// What is shown and selected, and the events that change that.

const byId = id => document.getElementById(id);

const state = {
  step: dump.firstStep,
  pane: "text",
  /** For each step, the nodes that stand for the one that was clicked, and the nodes that have its machine code. */
  lineage: null,
  emitters: new Set(),
  /** The place of the call whose nodes are marked, in place of those that the search has found. */
  call: null,
  /** These three are nodes of the step that is shown. */
  selected: new Set(),
  added: new Set(),
  matches: new Set(),
};

function markNode(made) {
  const number = Number(made.dataset.node), isShown = Number(made.dataset.step ?? state.step) === state.step;
  made.classList.toggle("selected", "emitter" in made.dataset ? state.emitters.has(number) : isShown && state.selected.has(number));
  made.classList.toggle("match", isShown && state.matches.has(number));
  if (!("step" in made.dataset)) made.classList.toggle("added", state.added.has(number));
}

function mark() {
  state.selected = new Set(state.lineage?.[state.step]);
  picture.element.classList.toggle("spotlight", byId("spotlight").checked && state.selected.size > 0);
  picture.mark();
  byId("pane").querySelectorAll("[data-node]").forEach(markNode);
  byId("inspector").replaceChildren(...inspect(state));
}

function reveal(numbers, className) {
  picture.reveal([...numbers]);
  byId("pane").querySelector(`.${className}`)?.scrollIntoView({ block: "nearest" });
}

function showPane(pane) {
  state.pane = pane;
  document.querySelectorAll("[data-pane]").forEach(tab => tab.setAttribute("aria-selected", tab.dataset.pane === pane));
  byId("pane").replaceChildren(...panes[pane](state.step));
}

function showStep(step) {
  state.step = step;
  state.added = new Set(changesAt(step).added.map(node => node.number));
  [...byId("phases").children].forEach((made, index) => made.classList.toggle("current", index === step));
  byId("phases").children[step].scrollIntoView({ block: "nearest" });
  picture.show(dump.steps[step].graph, byId("all-nodes").checked);
  showPane(state.pane);
  findMatches();
}

function select(step, number) {
  state.lineage = number === null ? null : lineageOf(step, number);
  state.emitters = emittersOf(state.lineage?.at(-1) ?? []);
  if (step !== state.step) showStep(step);
}

function findMatches() {
  const query = byId("search").value;
  state.matches = new Set(state.call === null ? search(state.step, query) : nodesFrom(state.step, state.call));
  byId("matches").textContent = state.call !== null || query.trim() ? `${state.matches.size} found` : "";
}

/** Shows what an event has changed. */
function update() {
  mark();
  reveal(state.selected, "selected");
}

/** Selects the match after the selected one, or the one before it. */
function selectMatch(direction) {
  const matches = [...state.matches], current = matches.findIndex(number => state.selected.has(number));
  const index = (current < 0 && direction < 0 ? matches.length - 1 : current + direction + matches.length) % matches.length;
  if (matches.length === 0) return;
  select(state.step, matches[index]);
  byId("matches").textContent = `${index + 1} of ${matches.length}`;
  update();
}

/** Marks the nodes that come from a call, or else those that the search finds. */
function showMatches(call) {
  state.call = call;
  findMatches();
  mark();
  reveal(state.matches, "match");
}

document.addEventListener("click", event => {
  const { node, step, pane, place } = event.target.closest("[data-node], [data-step], [data-pane], [data-place]")?.dataset ?? {};
  if (place) return showMatches(Number(place));
  if (pane) showPane(pane);
  else if (node) select(Number(step ?? state.step), Number(node));
  else if (step) {
    if (dump.steps[step].isBackEnd && dump.code.length > 0) state.pane = "code";
    showStep(Number(step));
  } else return;
  update();
});

document.addEventListener("keydown", event => {
  const move = { ArrowUp: -1, ArrowDown: 1 }[event.key], isSearching = event.target === byId("search");
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" && isSearching) return selectMatch(event.shiftKey ? -1 : 1);
  if (event.key === "/" && !isSearching) byId("search").select();
  else if (event.key === "Escape" && !isSearching) select(state.step, null);
  else if (move && dump.steps[state.step + move]) showStep(state.step + move);
  else return;
  event.preventDefault();
  update();
});

byId("search").addEventListener("input", () => showMatches(null));
byId("all-nodes").addEventListener("change", () => {
  showStep(state.step);
  update();
});
byId("spotlight").addEventListener("change", mark);
byId("zoom-in").addEventListener("click", () => picture.setZoom(picture.zoom * 1.25));
byId("zoom-out").addEventListener("click", () => picture.setZoom(picture.zoom / 1.25));
byId("zoom-fit").addEventListener("click", () => picture.fit(0));

if (dump.failure !== null) Object.assign(byId("failure"), { hidden: false, textContent: `The compilation has stopped: ${dump.failure}` });
byId("phases").append(...dump.steps.map(phaseRow));
byId("all-nodes").checked = dump.showsAll;
if (dump.steps.length > 0) {
  showStep(state.step);
  picture.fit(0.7);
  mark();
  picture.reveal([0]);
}


// The picture. Each part is unpacked and put into the page only when it comes near the window.

const picture = {
  element: document.getElementById("picture"),
  zoom: 1,
  /** The elements of the parts, each with its entry in the dump. */
  parts: new Map(),
  key: null,
  watcher: new IntersectionObserver(
    entries => entries.filter(entry => entry.isIntersecting).forEach(entry => picture.fill(entry.target)),
    { root: document.getElementById("picture"), rootMargin: "100%" }),

  show(graph, showsAll) {
    if (this.key === `${graph} ${showsAll}`) return;
    this.key = `${graph} ${showsAll}`;
    this.watcher.disconnect();
    this.parts = new Map((dump.graphs[graph]?.pictures[Number(showsAll)] ?? []).map(index => {
      const { width, height, drawn, packed } = dump.parts[index], svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
      svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
      svg.setAttribute("class", "graph");
      svg.style.cssText = `--width: ${width}px; --height: ${height}px`;
      this.watcher.observe(svg);
      return [svg, { width, height, drawn, packed }];
    }));
    this.element.replaceChildren(...this.parts.keys());
  },

  fill(svg) {
    const part = this.parts.get(svg);
    return part && (part.filled ??= (async () => {
      const bytes = new Blob([Uint8Array.from(atob(part.packed), byte => byte.charCodeAt(0))]);
      // The writer of the page has escaped all text in it.
      svg.innerHTML = await new Response(bytes.stream().pipeThrough(new DecompressionStream("deflate"))).text();
      this.mark(svg);
    })());
  },

  mark(within = this.element) {
    const near = new Set(state.selected);
    for (const link of within.querySelectorAll(".link")) {
      const ends = link.dataset.ends.split(" ").map(Number);
      if (link.classList.toggle("near", ends.some(end => state.selected.has(end)))) ends.forEach(end => near.add(end));
    }
    for (const node of within.querySelectorAll(".node")) {
      markNode(node);
      node.classList.toggle("near", near.has(Number(node.dataset.node)));
    }
  },

  /** Scrolls to the first of these nodes that is drawn. */
  async reveal(numbers) {
    const [svg, part] = [...this.parts].find(([, { drawn }]) => numbers.some(number => drawn.includes(number))) ?? [];
    if (!svg) return;
    await this.fill(svg);
    const figures = svg.querySelectorAll(`[data-node="${numbers.find(number => part.drawn.includes(number))}"]`);
    const box = figures[0].getBoundingClientRect(), window = this.element.getBoundingClientRect();
    if (box.top < window.top || box.bottom > window.bottom || box.left < window.left || box.right > window.right) {
      figures[0].scrollIntoView({ block: "center", inline: "center" });
    }
  },

  /** Keeps the point under the pointer, or else the middle of the window, where it is. */
  setZoom(zoom, x = this.element.clientWidth / 2, y = this.element.clientHeight / 2) {
    const { scrollLeft, scrollTop } = this.element, old = this.zoom;
    this.zoom = Math.min(Math.max(zoom, 0.1), 4);
    this.element.style.setProperty("--zoom", this.zoom);
    this.element.scrollTo((scrollLeft + x) * this.zoom / old - x, (scrollTop + y) * this.zoom / old - y);
  },

  fit(least) {
    const widest = Math.max(1, ...[...this.parts.values()].map(part => part.width));
    this.setZoom(Math.max(Math.min((this.element.clientWidth - 2) / widest, 1), least), 0, 0);
  },
};

picture.element.addEventListener("wheel", event => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  const window = picture.element.getBoundingClientRect();
  picture.setZoom(picture.zoom * (event.deltaY < 0 ? 1.15 : 1 / 1.15), event.clientX - window.left, event.clientY - window.top);
}, { passive: false });

picture.element.addEventListener("mousemove", event => {
  if (event.buttons === 1) picture.element.scrollBy(-event.movementX, -event.movementY);
});

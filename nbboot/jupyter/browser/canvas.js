// Draws a Canvas. Text only ever enters the page through textContent or Vega's SVG.

// Vega and the themes. A page starts them once, whichever kernel sends them.
async function library(model) {
  if (!globalThis.nbbootLibrary) {
    const source = (await follow(model, "library")).get("source");
    globalThis.nbbootLibrary ??= import(
      URL.createObjectURL(new Blob([source], { type: "text/javascript" }))
    );
  }
  await globalThis.nbbootLibrary;
  return globalThis.nbbootVega;
}

// As JupyterLab, Notebook and Voila mark the theme; then VS Code; then Colab.
const DARK = '[data-jp-theme-light="false"], .vscode-dark, html[theme="dark"] > body';
const themeName = () => (document.body.matches(DARK) ? "dark" : "light");

// Under this width, a legend in one line would be cut off.
const isNarrow = (width) => width < 320;

function child(parent, className) {
  return parent.appendChild(Object.assign(document.createElement("div"), { className }));
}

function unrolled(rows) {
  return rows.flatMap((row) =>
    Array.isArray(row.y) ? row.y.map((y, step) => ({ ...row, x: row.x[step], y })) : row,
  );
}

// Moving the marks that exist is much quicker than making new ones.
function refresh(view, name, held, rows) {
  if (rows.length !== held.length) return hold(view, name, rows);
  const changes = view.changeset();
  let moved = false;
  rows.forEach((row, place) => {
    const mark = held[place];
    for (const field in { ...mark.row, ...row }) {
      if (row[field] === mark.row[field]) continue;
      changes.modify(mark.tuple, field, row[field]);
      moved = true;
    }
    mark.row = row;
  });
  if (moved) view.change(name, changes);
  return held;
}

function hold(view, name, rows) {
  const held = rows.map((row) => ({ row, tuple: { ...row } }));
  view.data(name, held.map(({ tuple }) => tuple));
  return held;
}

// One panel. Returns how to bring it up to date, and how to take it down.
function mount(line, vega, place, el) {
  const title = child(el, "nbboot-title");
  const holder = child(el, "nbboot-plot");
  const note = child(el, "nbboot-note");
  el.classList.add("tex2jax_ignore", "mathjax_ignore");
  holder.setAttribute("role", "img");
  holder.style.minHeight = `${JSON.parse(line.get("specs")[place]).height}px`;

  let shown = null; // the view, and what it was built from and last fed
  let queue = Promise.resolve();
  let waiting = false;
  let room = 0; // kept here, since asking the page for it would force a layout
  const isClickable = () => line.get("clickable").includes(place);

  async function build(embed, source, theme, width, feed) {
    const config = globalThis.nbbootThemes[theme];
    const legend = isNarrow(width) ? { ...config.legend, columns: 2 } : config.legend;
    const own = JSON.parse(source);
    const spec = {
      ...own,
      width,
      autosize: { type: "fit-x", contains: "padding" },
      params: Object.entries(feed.params).map(([name, value]) => ({ name, value })),
      config: { ...config, ...own.config, legend, background: "transparent" },
    };
    const chart = document.createElement("div");
    const options = { actions: false, renderer: "svg", mode: "vega-lite", tooltip: { theme } };
    const { view, vgSpec, finalize } = await embed(chart, spec, options);
    const used = vgSpec.data.map(({ name }) => name).filter((name) => name in feed.data);
    const held = new Map(used.map((name) => [name, hold(view, name, unrolled(feed.data[name]))]));
    await view.resize().runAsync();
    shown?.finalize();
    holder.replaceChildren(chart);
    holder.style.minHeight = "";
    holder.vegaView = view;
    view.addEventListener("click", (event) => click(view, event));
    shown = { view, finalize, source, theme, width, held, params: feed.params };
  }

  function click(view, event) {
    if (!isClickable()) return;
    const left = holder.querySelector("svg").getBoundingClientRect().left;
    const x = view.scale("x").invert(event.clientX - left - view.origin()[0] - view.padding().left);
    if (x !== undefined) line.send({ place, x: x instanceof Date ? +x : x });
  }

  async function refill(width, feed) {
    const { view, held, params } = shown;
    for (const [name, marks] of held) {
      held.set(name, refresh(view, name, marks, unrolled(feed.data[name])));
    }
    for (const [name, value] of Object.entries(feed.params)) {
      if (String(value) !== String(params[name])) view.signal(name, value).resize();
    }
    if (width !== shown.width) view.width(width).resize();
    Object.assign(shown, { width, params: feed.params });
    await view.runAsync();
  }

  async function draw() {
    const embed = await vega;
    waiting = false;
    const width = room;
    if (!width) return; // in a hidden tab; it catches up when it gets a size
    const [source, text] = [line.get("specs")[place], line.get("feeds")[place]];
    const theme = themeName();
    const isBuilt =
      shown?.source === source && shown.theme === theme && isNarrow(shown.width) === isNarrow(width);
    if (isBuilt && shown.text === text && shown.width === width) return;
    const feed = JSON.parse(text);
    await (isBuilt ? refill(width, feed) : build(embed, source, theme, width, feed));
    shown.text = text;
    if (title.textContent !== feed.title) title.textContent = feed.title;
    if (note.textContent !== feed.note) note.textContent = feed.note;
    holder.setAttribute("aria-label", feed.title);
    el.classList.toggle("nbboot-clickable", isClickable());
  }

  // Changes that arrive during a drawing become one drawing of the latest.
  function schedule() {
    if (waiting) return;
    waiting = true;
    queue = queue.then(draw).catch((error) => {
      note.textContent = `This chart could not be drawn: ${error.message}`;
      console.error(error);
    });
  }

  const sizes = new ResizeObserver(([{ contentRect }]) => {
    const width = Math.floor(contentRect.width);
    if (width !== room) requestAnimationFrame(schedule);
    room = width;
  });
  sizes.observe(el);

  function remove() {
    sizes.disconnect();
    shown?.finalize();
  }
  return { schedule, remove };
}

// Sends what is typed beside a slider of choices to the kernel, which moves the slider.
async function sendTyped(manager, event) {
  const { target, type, key } = event;
  if (!target.matches?.(".widget-readout") || (type === "keydown" && key !== "Enter")) return;
  const id = target.parentElement.className.match(/nbboot-slider-(\S+)/)?.[1];
  if (!id) return;
  event.preventDefault();
  const slider = await manager.get_model(id);
  const [typed, label] = [target.textContent, slider.get("_options_labels")[slider.get("index")]];
  if (typed === label) return;
  target.textContent = label; // it stands, if the text names no other choice
  slider.send({ typed });
}

async function render({ model, el }) {
  const [line, vega] = [await follow(model, "line"), library(model)];
  el.style.setProperty("--nbboot-hint", JSON.stringify(model.get("hint")));
  const mounted = (_, place) => mount(line, vega, place, child(el, "nbboot-panel"));
  const panels = line.get("specs").map(mounted);
  const update = () => panels.forEach((panel) => panel.schedule());
  const themes = new MutationObserver(update);
  themes.observe(document.body, { attributeFilter: ["data-jp-theme-light", "class"] });
  themes.observe(document.documentElement, { attributeFilter: ["theme"] });
  line.on("change", update);
  const listening = new AbortController();
  const typed = (event) =>
    el.parentElement?.contains(event.target) && sendTyped(model.widget_manager, event);
  for (const type of ["keydown", "focusout"]) {
    document.addEventListener(type, typed, { capture: true, signal: listening.signal });
  }
  return () => {
    listening.abort();
    line.off("change", update);
    themes.disconnect();
    panels.forEach((panel) => panel.remove());
  };
}

export default { render };

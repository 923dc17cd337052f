// Draws a Panel. Text only ever enters the page through textContent or Vega's SVG.

function library() {
  if (globalThis.nbbootVega) return globalThis.nbbootVega;
  return new Promise((done) =>
    addEventListener("nbboot-vega", () => done(globalThis.nbbootVega), { once: true }),
  );
}

function themeName() {
  const { dataset, classList } = document.body;
  return dataset.jpThemeLight === "false" || classList.contains("vscode-dark") ? "dark" : "light";
}

function child(parent, className) {
  return parent.appendChild(Object.assign(document.createElement("div"), { className }));
}

function render({ model, el }) {
  const title = child(el, "nbboot-title");
  const holder = child(el, "nbboot-plot");
  const note = child(el, "nbboot-note");
  el.classList.add("tex2jax_ignore", "mathjax_ignore");
  holder.setAttribute("role", "img");
  holder.style.minHeight = `${JSON.parse(model.get("spec")).height}px`;

  let shown = null; // the view, and what it was built from and last fed
  let queue = Promise.resolve();
  let waiting = false;

  async function build(embed, source, theme, width, feed) {
    const spec = {
      ...JSON.parse(source),
      width,
      autosize: { type: "fit-x", contains: "padding", resize: true },
      datasets: feed.data,
      params: Object.entries(feed.params).map(([name, value]) => ({ name, value })),
      config: { ...globalThis.nbbootThemes[theme], background: "transparent", aria: false },
    };
    const fed = Object.fromEntries(Object.entries(feed.data).map(([k, v]) => [k, JSON.stringify(v)]));
    const chart = document.createElement("div");
    const options = { actions: false, renderer: "svg", mode: "vega-lite", tooltip: { theme } };
    const { view, vgSpec, finalize } = await embed(chart, spec, options);
    shown?.finalize();
    holder.replaceChildren(chart);
    holder.style.minHeight = "";
    holder.vegaView = view;
    view.addEventListener("click", (event) => click(view, event));
    const used = vgSpec.data.map(({ name }) => name).filter((name) => name in feed.data);
    shown = { view, finalize, source, theme, width, used, fed, params: feed.params };
  }

  function click(view, event) {
    if (!model.get("clickable")) return;
    const left = holder.querySelector("svg").getBoundingClientRect().left;
    const x = view.scale("x").invert(event.clientX - left - view.origin()[0] - view.padding().left);
    if (x !== undefined) model.send({ x: x instanceof Date ? +x : x });
  }

  async function refill(width, feed) {
    const { view, used, fed, params } = shown;
    for (const name of used) {
      const text = JSON.stringify(feed.data[name]);
      if (text !== fed[name]) view.data(name, feed.data[name]);
      fed[name] = text;
    }
    for (const [name, value] of Object.entries(feed.params)) {
      if (String(value) !== String(params[name])) view.signal(name, value);
    }
    if (width !== shown.width) view.width(width);
    Object.assign(shown, { width, params: feed.params });
    await view.runAsync();
  }

  async function draw() {
    const embed = await library();
    waiting = false;
    const width = el.clientWidth;
    if (!width) {
      if (shown) shown.width = 0; // in a hidden tab; it catches up when it gets a size
      return;
    }
    const [source, feed, theme] = [model.get("spec"), JSON.parse(model.get("feed")), themeName()];
    if (shown?.source === source && shown.theme === theme) await refill(width, feed);
    else await build(embed, source, theme, width, feed);
    title.textContent = feed.title;
    note.textContent = feed.note;
    holder.setAttribute("aria-label", feed.title);
    holder.style.cursor = model.get("clickable") ? "pointer" : "";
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

  const resized = () => el.clientWidth === shown?.width || schedule();
  const sizes = new ResizeObserver(() => requestAnimationFrame(resized));
  const themes = new MutationObserver(() => themeName() === shown?.theme || schedule());
  sizes.observe(el);
  themes.observe(document.body, { attributeFilter: ["data-jp-theme-light", "class"] });
  model.on("change:spec", schedule);
  model.on("change:feed", schedule);

  return () => {
    sizes.disconnect();
    themes.disconnect();
    shown?.finalize();
  };
}

export default { render };

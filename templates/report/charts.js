// Swap each picture for a live chart that fits the screen. The picture stays for print,
// for screen readers, and for any chart that fails to draw.
(() => {
  const refuse = () => Promise.reject(new Error("This page loads nothing."));
  const loader = { load: refuse, sanitize: refuse, http: refuse, file: refuse };

  async function draw(figure) {
    const spec = JSON.parse(figure.querySelector("script").textContent);
    const picture = figure.querySelector("img");
    const chart = document.createElement("div");
    const stretches = spec.autosize?.type === "fit-x";
    chart.className = "live";
    chart.setAttribute("aria-hidden", "true");
    if (stretches) spec.width = figure.clientWidth || spec.width;
    const { view } = await nbbootVega(chart, spec, { actions: false, renderer: "svg", mode: "vega-lite", loader });
    picture.after(chart);
    figure.classList.add("drawn");
    if (stretches) {
      let width = spec.width;
      // A fold that opens resizes its charts, as a window does.
      new ResizeObserver(() => {
        if (figure.clientWidth && figure.clientWidth !== width) {
          width = figure.clientWidth;
          view.width(width).runAsync();
        }
      }).observe(figure);
    }
  }

  for (const script of document.querySelectorAll("figure > script")) {
    draw(script.parentElement).catch((error) => console.error(error));
  }
  addEventListener("beforeprint", () => {
    for (const details of document.querySelectorAll("details")) details.open = true;
  });
})();

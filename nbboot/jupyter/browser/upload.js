// Sends the chosen file a piece at a time. The button stays alive: a new file ends the last.

const PIECE_BYTES = 2 ** 20; // also within what the usual proxies let through

async function render({ model, el }) {
  const line = await follow(model, "line");
  const label = model.get("description");
  const chooser = Object.assign(document.createElement("input"), {
    type: "file",
    accept: model.get("accept"),
    hidden: true,
  });
  const button = Object.assign(document.createElement("button"), {
    className: "jupyter-widgets jupyter-button widget-button",
    textContent: label,
    onclick: () => chooser.click(),
  });
  el.append(button, chooser);
  let sending = null;

  async function sendPiece() {
    const { file, transfer, start } = sending;
    button.textContent = `${label} (${Math.floor((100 * start) / (file.size || 1))}%)`;
    try {
      const piece = await file.slice(start, start + PIECE_BYTES).arrayBuffer();
      line.send({ transfer, name: file.name, size: file.size, start }, undefined, [piece]);
    } catch (error) {
      button.textContent = `${label} (✗)`;
      button.title = error.message;
    }
  }

  function answered({ transfer, more }) {
    if (transfer !== sending?.transfer) return;
    sending.start += PIECE_BYTES;
    if (more) sendPiece();
    else button.textContent = label;
  }

  chooser.onchange = () => {
    const [file] = chooser.files;
    if (!file) return;
    sending = { file, transfer: Math.random(), start: 0 };
    chooser.value = ""; // or else the same file could not be chosen twice
    sendPiece();
  };
  line.on("msg:custom", answered);
  return () => line.off("msg:custom", answered);
}

export default { render };

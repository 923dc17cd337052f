// Hosts differ in what they tell of a lost kernel, so each use of the board asks the kernel itself.

const PATIENCE_MS = 3000; // longer than a redraw takes on a slow machine
const USES = ["pointerup", "keyup", "change"];

async function render({ model, el }) {
  const line = await follow(model, "line");
  const [gone, silent] = [model.get("gone"), model.get("silent")];
  const notice = Object.assign(document.createElement("div"), { className: "nbboot-text" });
  notice.setAttribute("role", "status");
  el.append(notice);
  let timer = null;

  function tell(text) {
    clearTimeout(timer);
    timer = null;
    notice.textContent = text;
  }

  function ask({ target }) {
    const board = el.parentElement;
    if (!(target instanceof Element && board?.contains(target))) return;
    const control = target.closest(".nbboot-controls") ?? target;
    const below = control.getBoundingClientRect().bottom - board.getBoundingClientRect().top;
    el.style.top = `${Math.min(below + 4, board.clientHeight - 90)}px`;
    if (!line.comm) return tell(gone);
    try {
      line.send({});
      timer ??= setTimeout(() => tell(line.comm_live ? silent : gone), PATIENCE_MS);
    } catch {
      tell(gone);
    }
  }

  const answered = () => tell("");
  const linked = () => tell(line.comm_live ? "" : gone);
  line.on("msg:custom", answered);
  line.on("comm_live_update", linked);
  USES.forEach((use) => addEventListener(use, ask, true));
  return () => {
    clearTimeout(timer);
    line.off("msg:custom", answered);
    line.off("comm_live_update", linked);
    USES.forEach((use) => removeEventListener(use, ask, true));
  };
}

export default { render };

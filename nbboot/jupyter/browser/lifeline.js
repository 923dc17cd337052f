// Hosts differ in what they tell of a lost kernel, so each use of the board asks the kernel itself.

const PATIENCE_MS = 3000; // longer than a redraw takes on a slow machine
const USES = ["pointerup", "keyup", "change"];
const GONE =
  "The kernel has stopped or restarted, so nothing here can follow the controls. " +
  "Run the cells again, down to this one.";
const SILENT =
  "The kernel is not answering, so nothing here follows the controls. If it is busy, this will " +
  "catch up. If it has stopped or restarted, run the cells again, down to this one.";

async function render({ model, el }) {
  const line = await follow(model, "line");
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
    if (!line.comm) return tell(GONE);
    try {
      line.send({});
      timer ??= setTimeout(() => tell(line.comm_live ? SILENT : GONE), PATIENCE_MS);
    } catch {
      tell(GONE);
    }
  }

  const answered = () => tell("");
  const linked = () => tell(line.comm_live ? "" : GONE);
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

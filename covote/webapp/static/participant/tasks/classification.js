// The screen that shows one picture and takes its class.

import * as frame from "../classifying/frame.js";
import { buttons, grid, shown } from "../classifying/names.js";
import { advise, erase, giveFeedback, write } from "../classifying/note.js";
import { respond } from "../classifying/response.js";
import "../classifying/zoom.js";
import { device } from "../device.js";
import { openDialog } from "../screens.js";
import { showCount, startClock, timeFromPaint } from "../trial.js";
import { say } from "../words.js";

export { prepare } from "../classifying/frame.js";
export { remark } from "../classifying/note.js";

const trial = document.getElementById("trial");

/** Text can be enlarged in ways that no media query sees, so the room for the classes is measured. */
function fit() {
  trial.classList.remove("scrolls");
  const needed = Math.min(grid.scrollHeight - 1, 2 * (shown()[0] ?? buttons[0]).offsetHeight);
  trial.classList.toggle("scrolls", grid.clientHeight < needed);
}
const watcher = new ResizeObserver(() => requestAnimationFrame(fit));
for (const element of document.querySelectorAll("header, #classes legend")) watcher.observe(element);
addEventListener("resize", fit);

document.getElementById("open-examples")?.addEventListener("click", () => {
  const wanted = shown().map(({ value }) => value); // a search narrows the examples too
  for (const part of document.querySelectorAll("#examples [data-label]")) part.hidden = !wanted.includes(part.dataset.label);
  openDialog("examples");
});

function end(keep) {
  erase();
  if (!keep) frame.clear();
}

/**
 * Show a picture once it has loaded, and resolve to the answer with its times and measures.
 * With `keep`, the picture stays for advice or feedback. `look` asks the server's leave to show it.
 */
export async function ask(picture, count, { procedure, keep, advice, look, onMeasured, undo } = {}) {
  showCount(count);
  const [image, given] = await Promise.all([picture, advice]);
  const viewing = await frame.present(image, procedure, look, onMeasured);
  const deadline = procedure?.deadline_ms;
  if (!viewing) {
    frame.clear(false);
    if (deadline) return { label: "", choice_ms: 0, rating_ms: 0, device: device() };
    write("remark", say("shownBefore"));
  }
  if (given) advise(given);
  const onDeadline = () => frame.clear(false);
  const answer = await respond(viewing?.clock ?? startClock(), { deadline, onDeadline, undoing: undo });
  if (deadline) frame.clear(false);
  end(keep);
  return { ...answer, ...viewing?.measures, device: device() };
}

/** After a reload between the two answers of a trial. */
export async function restore(picture, count) {
  showCount(count);
  frame.place(await picture);
}

/** Show the advice, and resolve to the final answer. */
export async function reconsider(advice, keep) {
  advise(advice);
  const answer = await respond(await timeFromPaint(), { turn: "final" });
  end(keep);
  return answer;
}

export async function tell(label, truth) {
  if (!frame.picture()) frame.clear(false); // none is on its way while they read
  await giveFeedback(label, truth);
  end(false);
}

// The screen that shows a query and two groups, and takes agree, disagree or don't know.
// All come in one picture, which `filtering/sheets.py` lays out.

import { device } from "../device.js";
import { trialIsInFront } from "../screens.js";
import { showCount, timeFromPaint } from "../trial.js";
import { say } from "../words.js";

// One press answers, so input stays off until a second tap or key can no longer be on its way.
const FIRST_LOOK_MS = 500;

const frame = document.getElementById("picture");
const groups = document.querySelectorAll(".group .tiles");
const verdict = document.getElementById("verdict");
const enlarged = document.getElementById("enlarged");

enlarged.onclick = () => enlarged.close();

addEventListener("keydown", (event) => {
  // One press answers, so a key that is held down must not.
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (!/^[123]$/.test(event.key) || !trialIsInFront()) return;
  verdict.querySelectorAll("button")[event.key - 1].click();
});

function cut(sheet, row, column) {
  const side = sheet.naturalHeight / 2;
  const canvas = Object.assign(document.createElement("canvas"), { width: side, height: side });
  canvas.getContext("2d").drawImage(sheet, -column * side, -row * side);
  return canvas;
}

function tile(name, small, large) {
  const button = document.createElement("button");
  button.className = "tile";
  button.setAttribute("aria-label", name);
  button.append(small);
  button.onclick = () => {
    enlarged.firstElementChild.replaceChildren(large);
    enlarged.showModal();
  };
  return button;
}

function lay(sheet) {
  const examples = Math.max(Math.round((2 * sheet.naturalWidth) / sheet.naturalHeight) - 1, 1);
  document.getElementById("trial").style.setProperty("--examples", examples);
  frame.replaceChildren(tile(say("enlargeQuery"), cut(sheet, 0, 0), cut(sheet, 1, 0)));
  groups.forEach((group, row) => {
    for (let column = 1; column <= examples; column += 1) {
      const name = say("enlargeExample", { number: column, group: "AB"[row] });
      group.append(tile(name, cut(sheet, row, column), cut(sheet, row, column)));
    }
  });
  URL.revokeObjectURL(sheet.src);
}

/** Show a question once it has loaded, and resolve to the answer with its times. */
export async function ask(picture, count) {
  showCount(count);
  lay(await picture);
  scrollTo(0, 0); // with large text, the buttons are below the pictures
  const { elapsed, away } = await timeFromPaint();
  await new Promise((resolve) => setTimeout(resolve, FIRST_LOOK_MS));
  verdict.disabled = false;
  verdict.focus({ preventScroll: true });

  return new Promise((resolve) => {
    verdict.onclick = ({ target }) => {
      const button = target.closest("button:enabled");
      if (!button) return;
      verdict.disabled = true;
      for (const place of [frame, ...groups]) place.replaceChildren();
      const taken = elapsed();
      resolve({ label: button.value, choice_ms: taken, rating_ms: taken, away_ms: away(), device: device() });
    };
  });
}

// The screen that shows one picture and takes a class and a confidence.

import { listenToKeys } from "../keyboard.js";
import { shield } from "../screens.js";
import { showCount, timeFromPaint } from "../trial.js";

const trial = document.getElementById("trial");
const frame = document.getElementById("picture");
const classes = document.getElementById("classes");
const confidence = document.getElementById("confidence");
const choices = [...classes.querySelectorAll("button")];

const forgetTyping = listenToKeys(classes.querySelector(".grid"), confidence, () => select(null));

/** Text can be enlarged in ways that no media query sees, so the room for the classes is measured. */
function fit() {
  const grid = choices[0].parentElement;
  trial.classList.remove("scrolls");
  const needed = Math.min(grid.scrollHeight - 1, 2 * choices[0].offsetHeight);
  trial.classList.toggle("scrolls", grid.clientHeight < needed);
}
const watcher = new ResizeObserver(() => requestAnimationFrame(fit));
for (const element of [document.querySelector("header"), classes.querySelector("legend")]) watcher.observe(element);
addEventListener("resize", fit);

function select(chosen) {
  for (const button of choices) {
    button.setAttribute("aria-pressed", button === chosen);
    button.tabIndex = button === (chosen ?? choices[0]) ? 0 : -1; // one Tab leaves the grid
  }
  confidence.disabled = !chosen;
}

function close() {
  classes.disabled = true;
  select(null);
  if (frame.firstChild) URL.revokeObjectURL(frame.firstChild.src);
  frame.replaceChildren();
}

/** Show a picture once it has loaded, and resolve to the answer with its times. */
export async function ask(picture, count) {
  showCount(count);
  forgetTyping();
  select(null);
  frame.replaceChildren(await picture);
  const { elapsed, away } = await timeFromPaint();
  classes.disabled = false;
  classes.focus({ preventScroll: true });
  scrollTo(0, 0); // with large text, the buttons are below the picture

  return new Promise((resolve) => {
    let choice;
    classes.onclick = ({ target }) => {
      const button = target.closest("button:enabled");
      if (!button) return;
      choice = { label: button.value, choice_ms: elapsed() };
      select(button);
      if (trial.classList.contains("scrolls")) shield(); // the confidence has come up over the classes
    };
    confidence.onclick = ({ target }) => {
      const button = target.closest("button:enabled");
      if (!button) return;
      const times = { rating_ms: elapsed(), away_ms: away() };
      close();
      resolve({ ...choice, confidence: button.value, ...times });
    };
  });
}

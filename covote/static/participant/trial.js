// The screen that shows one picture and takes a class and a confidence.

import { listenToKeys } from "./keyboard.js";

const LONGEST_MS = 2 ** 31 - 1;

const frame = document.getElementById("picture");
const classes = document.getElementById("classes");
const confidence = document.getElementById("confidence");
const choices = [...classes.querySelectorAll("button")];

listenToKeys(classes.querySelector(".grid"), confidence.querySelectorAll("button"));

let awayTotal = 0;
let leftAt = null;
document.addEventListener("visibilitychange", () => {
  if (leftAt !== null) awayTotal += performance.now() - leftAt;
  leftAt = document.hidden ? performance.now() : null;
});

// An animation frame's callback runs just before the paint, and a timer set there just after.
const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));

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
export async function ask(picture, { caption, done, total }) {
  document.getElementById("count").textContent = `${caption} ${done + 1} of ${total}`;
  Object.assign(document.getElementById("progress"), { max: total, value: done });
  select(null);
  frame.replaceChildren(await picture);
  await painted();

  const [shownAt, awayBefore] = [performance.now(), awayTotal];
  const whole = (milliseconds) => Math.min(Math.round(milliseconds), LONGEST_MS);
  const elapsed = () => whole(performance.now() - shownAt);
  classes.disabled = false;
  classes.focus({ preventScroll: true });

  return new Promise((resolve) => {
    let choice;
    classes.onclick = ({ target }) => {
      const button = target.closest("button:enabled");
      if (!button) return;
      choice = { label: button.value, choice_ms: elapsed() };
      select(button);
    };
    confidence.onclick = ({ target }) => {
      const button = target.closest("button:enabled");
      if (!button) return;
      const times = { rating_ms: elapsed(), away_ms: whole(awayTotal - awayBefore) };
      close();
      resolve({ ...choice, confidence: button.value, ...times });
    };
  });
}

// Takes one answer: a class or an abstention, and a confidence if the study asks for one.

import { shield } from "../screens.js";
import { percent, say } from "../words.js";
import { forgetTyping, listenToKeys } from "./keyboard.js";
import { buttons, found, grid, nameOf, showOnly, shown } from "./names.js";

const trial = document.getElementById("trial");
const classes = document.getElementById("classes");
const confidence = document.getElementById("confidence");
const [slider, confirm] = ["input", ".primary"].map((part) => confidence?.querySelector(part));
const search = document.getElementById("search");
const undo = document.getElementById("undo");

let onMark = () => {};

function mark(chosen) {
  for (const button of buttons) {
    button.setAttribute("aria-pressed", button === chosen);
    button.tabIndex = button === (chosen ?? shown()[0]) ? 0 : -1; // one Tab leaves the grid
  }
  if (confidence) confidence.disabled = !chosen;
  onMark(chosen);
}

function filter() {
  const text = search?.value.trim();
  const matches = text ? found(text) : buttons;
  showOnly(matches);
  if (search) document.getElementById("no-match").hidden = matches.length > 0;
  mark((text && matches[0]) || null);
  if (text) matches[0]?.scrollIntoView({ block: "nearest" });
}

/** The slider has no handle until it is touched, so that it suggests no value. */
function setSlider(touched) {
  if (!slider) return;
  if (!touched) slider.value = slider.max / 2;
  slider.classList.toggle("untouched", !touched);
  confirm.disabled = !touched;
  confidence.querySelector("output").textContent = touched ? percent(slider.value / slider.max) : "";
}

function close() {
  onMark = () => {};
  classes.disabled = true;
  if (search) search.value = "";
  forgetTyping();
  filter();
  setSlider(false);
}

listenToKeys(mark);
search?.addEventListener("input", filter);
for (const touch of ["input", "pointerup"]) slider?.addEventListener(touch, () => setSlider(!confidence.disabled));
grid.style.setProperty("--longest-word", grid.dataset.longestWord);
close();

/**
 * Resolve to the answer with its times, or to `{ undo: true }`.
 * At the deadline, a class that is chosen stands and can still be rated. With none, the label is blank.
 */
export function respond({ elapsed, away }, { deadline, onDeadline, undoing, turn = "first" } = {}) {
  for (const words of classes.querySelectorAll("[data-turn]")) words.hidden = words.dataset.turn !== turn;
  if (undo) {
    undo.disabled = !undoing;
    undo.textContent = typeof undoing === "string" ? say("undoNamed", { name: nameOf(undoing) }) : say("undo");
  }
  classes.disabled = false;
  classes.focus({ preventScroll: true });
  scrollTo(0, 0); // with large text, the buttons are below the picture

  return new Promise((resolve) => {
    let choice = null;
    const chosen = (label) => ({ label, choice_ms: elapsed() });
    const timer = deadline && setTimeout(() => {
      onDeadline();
      if (!choice || !confidence) return finish(chosen(""));
      classes.disabled = true;
      (slider ?? confidence).focus();
    }, deadline - elapsed());

    function finish(answer) {
      const times = { rating_ms: elapsed(), away_ms: away() };
      clearTimeout(timer);
      close();
      if (!confidence || !answer.confidence) shield(); // one tap has answered
      resolve({ ...answer, ...times });
    }

    onMark = (button) => (choice = button && chosen(button.value));
    classes.onclick = ({ target }) => {
      const button = target.closest("button:enabled");
      if (button && button === undo) finish({ undo: true });
      if (!button?.value) return;
      if (!confidence || !grid.contains(button)) return finish(chosen(button.value));
      mark(button);
      if (trial.classList.contains("scrolls")) shield(); // the confidence has come up over the classes
    };
    if (!confidence) return;
    confidence.onclick = ({ target }) => {
      const button = target.closest("button:enabled");
      if (button) finish({ ...choice, confidence: slider ? slider.valueAsNumber : button.value });
    };
  });
}

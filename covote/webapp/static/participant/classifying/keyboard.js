// The trial by keyboard: arrows or typing choose a class, and digits rate it or answer at once.

import { trialIsInFront } from "../screens.js";
import { buttons, grid, isWholeName, shown, spelled } from "./names.js";

const TYPING_PAUSE_MS = 1500;

const classes = document.getElementById("classes");
const confidence = document.getElementById("confidence");
const slider = confidence?.querySelector("input");
const search = document.getElementById("search");
// Where a name holds a digit, digits rate only after Enter has moved on to the confidence.
const digitsSpell = "digitsSpell" in grid.dataset;

let typed = "";
let typedAt = 0;

export const forgetTyping = () => (typed = "");

function byArrow(key, current) {
  const [options, columns] = [shown(), getComputedStyle(grid).gridTemplateColumns.split(" ").length];
  const forward = document.dir === "rtl" ? -1 : 1;
  const step = { ArrowLeft: -forward, ArrowRight: forward, ArrowUp: -columns, ArrowDown: columns }[key];
  return current ? (options[options.indexOf(current) + step] ?? current) : options[0];
}

function byTyping(key, current) {
  const [match] = spelled(typed + key);
  const isCorrection = !match && typed.length === 1 && current;
  if (typed && !isCorrection) {
    typed += key;
    return match;
  }
  // The same letter again moves on to the next class that starts with it.
  typed = key;
  const matches = spelled(key);
  return matches.length && isWholeName(matches[0], key) ? matches[0] : matches[(matches.indexOf(current) + 1) % matches.length];
}

/** Return whether the key was the slider's. Arrows move it natively. */
function slide({ key }) {
  if (/^\d$/.test(key)) {
    slider.value = 10 * key;
    slider.dispatchEvent(new Event("input", { bubbles: true }));
  } else if (key === "Enter") confidence.querySelector("button").click();
  else return false;
  return true;
}

/** The button that this key presses outright, if any. */
function shortcut({ key }, rating) {
  if (confidence && !slider && /^[123]$/.test(key) && (rating || !digitsSpell)) return confidence.querySelectorAll("button")[key - 1];
  if ("singleKeys" in grid.dataset && key.length === 1) {
    const named = buttons.find((button) => isWholeName(button, key));
    if (named) return named;
  }
  const isSpelling = key === "-" && (typed || search?.value);
  return isSpelling ? null : [...classes.querySelectorAll("[data-key]")].find(({ dataset }) => dataset.key === key);
}

/** `mark` highlights a class, or none, without answering. */
export function listenToKeys(mark) {
  function move(target) {
    target?.focus();
    mark(target ?? null); // rather than leave a class that was not meant
  }

  addEventListener("keydown", (event) => {
    const { key } = event;
    if (classes.disabled && confidence?.disabled !== false) return;
    if (!trialIsInFront()) return;
    const focused = document.activeElement;
    if ((event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph")) {
      if (key.toLowerCase() === "z" && !event.altKey && !event.repeat && !search?.value) document.getElementById("undo")?.click();
      return;
    }
    const current = buttons.find((button) => button.getAttribute("aria-pressed") === "true");
    const rating = Boolean(confidence?.contains(focused));
    if (event.timeStamp - typedAt > TYPING_PAUSE_MS) typed = "";
    const pressed = shortcut(event, rating);

    if (event.repeat && (pressed || key === "Enter")) {
      // A key that is held down must not answer the next picture too.
    } else if (slider && focused === slider) {
      if (!slide(event)) return;
    } else if (pressed) {
      pressed.click();
    } else if (key === "Enter" && current && [current, search, classes].includes(focused)) {
      if (confidence) (slider ?? confidence).focus();
      else current.click();
    } else if (classes.disabled) {
      return; // the deadline has fixed the class
    } else if (key.startsWith("Arrow")) {
      typed = "";
      move(byArrow(key, current));
    } else if (search) {
      if (/^[\p{L}\p{N}]$/u.test(key) || key === "Backspace") search.focus();
      return; // the field takes the key
    } else if (key === "Backspace") {
      typed = "";
      mark(null);
    } else if (/^[\p{L}\p{N}]$/u.test(key) || (typed && !rating && key.length === 1)) {
      if (rating) typed = "";
      typedAt = event.timeStamp;
      move(byTyping(key, current));
    } else return;
    event.preventDefault();
  });
}

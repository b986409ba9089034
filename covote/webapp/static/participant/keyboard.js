// The trial by keyboard: arrows or typing choose a class, and 1 to 3 rate it.

import { trialIsInFront } from "./screens.js";

const TYPING_PAUSE_MS = 1500;

/** Without case, accents or punctuation, so that "red winged" spells "Red-winged". */
const plain = (text) =>
  text.normalize("NFKD").replace(/\p{M}|['’]/gu, "").toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ").trimStart();

/** Return a function that forgets what has been typed. */
export function listenToKeys(grid, confidence, chooseNone) {
  const buttons = [...grid.querySelectorAll("button")];
  const names = new Map(buttons.map((button) => [button, `${plain(button.textContent).trim()} `]));
  // Where a name holds a digit, digits rate only after Enter has moved on to the confidence.
  const digitsSpell = "digitsSpell" in grid.dataset;
  let typed = "";
  let typedAt = 0;

  function byArrow(key, current) {
    const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
    return current < 0 ? buttons[0] : (buttons[current + step] ?? buttons[current]);
  }

  /** The classes that it spells: a whole name, then the start of one, then of a later word. */
  function spelled(text) {
    const start = plain(text);
    const tests = [(name) => name === `${start} `, (name) => name.startsWith(start), (name) => name.includes(` ${start}`)];
    return [...new Set(tests.flatMap((test) => buttons.filter((button) => test(names.get(button)))))];
  }

  function byTyping(key, current) {
    const [match] = spelled(typed + key);
    const isCorrection = !match && typed.length === 1 && current >= 0;
    if (typed && !isCorrection) {
      typed += key;
      return match;
    }
    // The same letter again moves on to the next class that starts with it.
    typed = key;
    const matches = spelled(key);
    const isWholeName = matches.length && names.get(matches[0]) === `${plain(key)} `;
    return isWholeName ? matches[0] : matches[(matches.indexOf(buttons[current]) + 1) % matches.length];
  }

  function choose(target) {
    target.focus();
    target.click();
  }

  addEventListener("keydown", (event) => {
    const { key } = event;
    const modified = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    if (modified || buttons[0].matches(":disabled") || !trialIsInFront()) return;
    const current = buttons.findIndex((button) => button.getAttribute("aria-pressed") === "true");
    const rating = confidence.contains(document.activeElement);
    if (event.timeStamp - typedAt > TYPING_PAUSE_MS) typed = "";

    if (/^[123]$/.test(key) && (rating || !digitsSpell)) {
      if (!event.repeat) choose(confidence.querySelectorAll("button")[key - 1]);
    } else if (key === "Enter" && current >= 0 && document.activeElement === buttons[current]) {
      confidence.focus();
    } else if (key.startsWith("Arrow")) {
      typed = "";
      choose(byArrow(key, current));
    } else if (key === "Backspace") {
      typed = "";
      chooseNone();
    } else if (/^[\p{L}\p{N}]$/u.test(key) || (typed && !rating && key.length === 1)) {
      if (rating) typed = "";
      typedAt = event.timeStamp;
      const target = byTyping(key, current);
      if (target) choose(target);
      else chooseNone(); // rather than leave a class that was not meant
    } else return;
    event.preventDefault();
  });

  return () => (typed = "");
}

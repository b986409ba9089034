// The line above the classes: advice, feedback, or a remark.

import { pressed } from "../screens.js";
import { parts, percent } from "../words.js";
import { buttonOf, nameOf } from "./names.js";

const note = document.getElementById("note");
const line = note.querySelector("p");
const next = document.getElementById("next");

let standing = null;

const named = (label) => ({ name: Object.assign(document.createElement("strong"), { textContent: nameOf(label) }) });

export function write(kind, ...content) {
  note.className = kind;
  line.replaceChildren(...content);
}

export function erase() {
  document.querySelector("#classes .pointed-out")?.classList.remove("pointed-out");
  write(standing ? "remark" : "", standing ?? "");
}

/** A line that stays from trial to trial, until this is called with `null`. */
export function remark(text) {
  if (text === standing) return;
  standing = text;
  erase();
}

export function advise({ label, percent: sure, first_label: first }) {
  const advice = sure === null ? parts("advice", named(label)) : parts("adviceWithProbability", { ...named(label), probability: percent(sure / 100) });
  write("advice", ...(first ? [...parts("youSaid", named(first)), " "] : []), ...advice);
}

/**
 * Say how an answer went. Without `truth`, say only that it came too late.
 * It waits for a press, or a page that was left alone would miss every deadline and so finish the study.
 */
export async function giveFeedback(label, truth) {
  const verdict = label === truth ? "right" : "wrong";
  if (truth === null) write(verdict, ...parts("tooSlow"));
  else write(verdict, ...(label ? parts(verdict, named(truth)) : [...parts("tooSlow"), " ", ...parts("itWas", named(truth))]));
  buttonOf(truth)?.classList.add("pointed-out");
  next.hidden = false;
  next.focus({ preventScroll: true });
  await pressed(next);
  next.hidden = true;
}

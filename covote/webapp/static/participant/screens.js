// Shows one section of the page at a time, and waits for its buttons.

const WITH_HELP = ["retry", "ready", "trial", "practised", "break", "resuming", "all-seen"];
const WITH_WITHDRAWAL = [...WITH_HELP, "instructions", "saving", "questions", "finished", "no-room", "ended"];
const DOUBLE_TAP_MS = 400;

let current = "waiting";
let covering = null;
let halted = false;
let tappedAt = -Infinity;
let unshield;

addEventListener("pointerup", () => (tappedAt = performance.now()), true);

/** The second half of a double tap would land on a button that has only just appeared. */
export function shield() {
  const left = tappedAt + DOUBLE_TAP_MS - performance.now();
  if (left <= 0) return;
  document.body.classList.add("shielded");
  clearTimeout(unshield);
  unshield = setTimeout(() => document.body.classList.remove("shielded"), left);
}

function display(id) {
  const section = document.getElementById(id);
  if (!section.hidden) return;
  for (const other of document.querySelectorAll("main > section")) other.hidden = other !== section;
  document.getElementById("open-help").hidden = !WITH_HELP.includes(id);
  document.getElementById("open-withdraw")?.toggleAttribute("hidden", !WITH_WITHDRAWAL.includes(id));
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  scrollTo(0, 0);
  shield();
}

export function show(id) {
  current = id;
  if (!halted && !covering) display(id);
  return document.getElementById(id);
}

/** Show a section over whatever the study has reached, until this is called with `null`. */
export function cover(id) {
  covering = id;
  if (!halted) display(id ?? current);
  return document.getElementById(id ?? current);
}

/** Show a last section, which work that is still under way cannot replace. */
export function halt(id) {
  if (!halted) display(id);
  halted = true;
  return document.getElementById(id);
}

/** Whether keys are meant for the trial. */
export const trialIsInFront = () =>
  !document.getElementById("trial").hidden && !document.querySelector("dialog[open]");

/** Resolve to the value of the next button pressed inside `element`. */
export function pressed(element) {
  return new Promise((resolve) => {
    element.onclick = (event) => {
      const button = event.target.closest("button");
      // The second half of a double click may land on a button of the next screen.
      if (button && event.detail < 2) resolve(button.value);
    };
  });
}

export async function openDialog(id) {
  const dialog = document.getElementById(id);
  dialog.showModal();
  dialog.scrollTop = 0; // focusing its first button scrolls past the text
  shield();
  const value = await pressed(dialog);
  dialog.close();
  shield();
  return value;
}

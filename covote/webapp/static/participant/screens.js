// Shows one section of the page at a time, and waits for its buttons.

const WITH_HELP = ["retry", "ready", "trial"];
const WITH_WITHDRAWAL = [...WITH_HELP, "instructions", "saving", "questions", "finished"];

let halted = false;

export function show(id) {
  const section = document.getElementById(id);
  if (halted) return section;
  for (const other of document.querySelectorAll("main > section")) other.hidden = other !== section;
  document.getElementById("open-help").hidden = !WITH_HELP.includes(id);
  document.getElementById("open-withdraw").hidden = !WITH_WITHDRAWAL.includes(id);
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  scrollTo(0, 0);
  return section;
}

/** Show a last section, which work that is still under way cannot replace. */
export function halt(id) {
  const section = show(id);
  halted = true;
  return section;
}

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
  const value = await pressed(dialog);
  dialog.close();
  return value;
}

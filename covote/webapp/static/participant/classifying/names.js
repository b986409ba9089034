// The classes' buttons, and which of them a typed text spells.

export const grid = document.querySelector("#classes .grid");
export const buttons = [...grid.querySelectorAll("button")];

/** Without case, accents or punctuation, so that "red winged" spells "Red-winged". */
export const plain = (text) =>
  text.normalize("NFKD").replace(/\p{M}|['’]/gu, "").toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ").trimStart();

const names = new Map(buttons.map((button) => [button, `${plain(button.textContent).trim()} `]));

export const isWholeName = (button, text) => names.get(button) === `${plain(text)} `;

export const buttonOf = (label) => [...document.querySelectorAll("#classes button[value]")].find(({ value }) => value === label);
export const nameOf = (label) => buttonOf(label)?.textContent.trim() ?? label;

const passing = (tests) => [...new Set(tests.flatMap((test) => buttons.filter((button) => test(names.get(button)))))];

/** A whole name first, then the start of one, then of a later word. */
export function spelled(text) {
  const start = plain(text);
  return passing([(name) => name === `${start} `, (name) => name.startsWith(start), (name) => name.includes(` ${start}`)]);
}

/** Those, and then names that hold the typed words anywhere. */
export function found(text) {
  const words = plain(text).split(" ");
  return [...new Set([...spelled(text), ...passing([(name) => words.every((word) => name.includes(word))])])];
}

export const shown = () => buttons.filter((button) => !button.hidden);

/** Leave only these on screen. Where one key answers, the first nine have a digit. */
export function showOnly(wanted) {
  for (const button of buttons) {
    button.hidden = !wanted.includes(button);
    delete button.dataset.key;
  }
  if ("numbered" in grid.dataset) shown().slice(0, 9).forEach((button, place) => (button.dataset.key = place + 1));
}

// The trial by keyboard: arrows or first letters choose a class, and 1 to 3 rate it.

const TYPING_PAUSE_MS = 800;

export function listenToKeys(grid, ratings) {
  const buttons = [...grid.querySelectorAll("button")];
  let typed = "";
  let typedAt = 0;

  function byArrow(key, current) {
    const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
    return current < 0 ? buttons[0] : (buttons[current + step] ?? buttons[current]);
  }

  function byLetter(letter, current, now) {
    const starts = (text) => (button) => button.textContent.trim().toLowerCase().startsWith(text);
    typed = current >= 0 && now - typedAt < TYPING_PAUSE_MS ? typed + letter : letter;
    typedAt = now;
    const spelled = typed.length > 1 && buttons.find(starts(typed));
    if (spelled) return spelled;
    typed = letter; // the same letter again moves on to the next class that starts with it
    return [...buttons.slice(current + 1), ...buttons].find(starts(letter));
  }

  addEventListener("keydown", (event) => {
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (modified || buttons[0].matches(":disabled") || document.querySelector("dialog[open]")) return;
    const current = buttons.findIndex((button) => button.getAttribute("aria-pressed") === "true");
    let target;
    if (/^[123]$/.test(event.key)) target = ratings[event.key - 1];
    else if (event.key.startsWith("Arrow")) target = byArrow(event.key, current);
    else if (/^\p{L}$/u.test(event.key)) target = byLetter(event.key.toLowerCase(), current, event.timeStamp);
    if (!target) return;
    event.preventDefault();
    target.focus();
    target.click();
  });
}

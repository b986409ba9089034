// Keeps the page's sentences about pay true of this participant.

/** An element shows when all that its `data-if` names holds: `done`, or a sum; `!` negates. */
export function tellPay({ pay, finished }) {
  const facts = { ...pay, done: finished };
  const holds = (name) => (name.startsWith("!") ? !facts[name.slice(1)] : facts[name]);
  for (const place of document.querySelectorAll("[data-sum]")) place.textContent = pay[place.dataset.sum] ?? "";
  for (const part of document.querySelectorAll("[data-if]")) part.hidden = !part.dataset.if.split(" ").every(holds);
}

// Tells a participant how their group's trials go.

import { number } from "./words.js";

/** An element shows when all that its `data-when` names holds; `!` negates. */
export function brief(procedure) {
  const { advice, feedback, deadline_ms: deadline } = procedure;
  const facts = { ...procedure, [advice]: true, begun: true, made_up: advice || feedback };
  const holds = (name) => (name.startsWith("!") ? !facts[name.slice(1)] : facts[name]);
  for (const part of document.querySelectorAll("[data-when]")) part.hidden = !part.dataset.when.split(" ").every(holds);
  for (const place of document.querySelectorAll("[data-seconds]")) place.textContent = number(deadline / 1000);
}

// What the screens of all tasks share: the count of trials, and the clock.

import { number, say } from "./words.js";

const LONGEST_MS = 2 ** 31 - 1;

let awayTotal = 0;
let leftAt = null;
document.addEventListener("visibilitychange", () => {
  if (leftAt !== null) awayTotal += performance.now() - leftAt;
  leftAt = document.hidden ? performance.now() : null;
});

// An animation frame's callback runs just before the paint, and a timer set there just after.
const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));

/** A team's bar shows how far all are together. */
export function showCount({ caption, done, total, ofTeam }) {
  document.getElementById("count").textContent = say(caption, { number: number(done + 1), total: number(total) });
  if (!ofTeam) Object.assign(document.getElementById("progress"), { max: total, value: done });
}

export const timeFromPaint = () => painted().then(startClock);

/** Clocks of the milliseconds from now: in all, and out of sight. */
export function startClock() {
  const [shownAt, awayBefore] = [performance.now(), awayTotal];
  const whole = (milliseconds) => Math.min(Math.round(milliseconds), LONGEST_MS);
  return { elapsed: () => whole(performance.now() - shownAt), away: () => whole(awayTotal - awayBefore) };
}

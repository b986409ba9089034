// What the screens of all tasks share: the count of trials, and the clock.

const LONGEST_MS = 2 ** 31 - 1;

let awayTotal = 0;
let leftAt = null;
document.addEventListener("visibilitychange", () => {
  if (leftAt !== null) awayTotal += performance.now() - leftAt;
  leftAt = document.hidden ? performance.now() : null;
});

// An animation frame's callback runs just before the paint, and a timer set there just after.
const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));

export function showCount({ caption, done, total }) {
  document.getElementById("count").textContent = `${caption} ${done + 1} of ${total}`;
  Object.assign(document.getElementById("progress"), { max: total, value: done });
}

/** Resolve after the next paint, to clocks of the milliseconds since: in all, and out of sight. */
export async function timeFromPaint() {
  await painted();
  const [shownAt, awayBefore] = [performance.now(), awayTotal];
  const whole = (milliseconds) => Math.min(Math.round(milliseconds), LONGEST_MS);
  return { elapsed: () => whole(performance.now() - shownAt), away: () => whole(awayTotal - awayBefore) };
}

// Keeps the parts marked `data-live` fresh, by fetching this page again.

const shown = new Map();
for (const part of document.querySelectorAll("[data-live]")) shown.set(part, part.innerHTML);

function update(part, html) {
  if (shown.get(part) === html) return;
  const focused = document.activeElement.id;
  const scrolled = part.querySelector(".scrolls")?.scrollLeft;
  shown.set(part, html);
  part.innerHTML = html;
  part.querySelector(".scrolls")?.scrollTo(scrolled, 0);
  document.getElementById(focused)?.focus({ preventScroll: true });
}

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(30_000) });
  if (response.redirected) return location.reload(); // the session has ended
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of shown.keys()) update(part, fresh.getElementById(part.id).innerHTML);
}

const stale = document.getElementById("stale");
while (shown.size) {
  const pause = document.querySelector("[data-busy]") ? 1_000 : 5_000;
  await new Promise((resolve) => setTimeout(resolve, pause));
  if (!document.hidden) stale.hidden = await refresh().then(() => true, () => false);
}

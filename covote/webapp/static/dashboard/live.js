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
  const timeout = new AbortController(); // Safari before 16 lacks AbortSignal.timeout
  setTimeout(() => timeout.abort(), 30_000);
  const response = await fetch(location.href, { signal: timeout.signal });
  if (response.redirected) return location.reload(); // the session has ended
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of shown.keys()) update(part, fresh.getElementById(part.id).innerHTML);
}

// The server would close the connection on a larger upload, with no page to say why.
document.addEventListener("change", ({ target }) => {
  if (!target.dataset.maxBytes) return;
  const fits = !(target.files[0]?.size > target.dataset.maxBytes);
  target.setCustomValidity(fits ? "" : "This file is too large. Delete the rows that you did not mark.");
});

const stale = document.getElementById("stale");
while (shown.size) {
  const pause = document.querySelector("[data-busy]") ? 1_000 : 5_000;
  await new Promise((resolve) => setTimeout(resolve, pause));
  if (!document.hidden) stale.hidden = await refresh().then(() => true, () => false);
}

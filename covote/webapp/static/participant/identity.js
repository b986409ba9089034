// Who this is. An id names the participant, and a key proves it. Both live in the page's address,
// so that they need no cookie or storage. The key is in the fragment, which no log receives.
// It stops working at the last page, since the browser's history has it. The token, which goes on
// working, is in the private link and the tab's own state.

import { recall, remember } from "./storage.js";

export const keyIn = (link) => /#key=([\w-]{1,100})/.exec(link)?.[1];

export function randomId() {
  const words = crypto.getRandomValues(new Uint32Array(4));
  return Array.from(words, (word) => word.toString(36).padStart(7, "0")).join("");
}

/** What the address says. A visitor has no id yet at first. */
export function readAddress({ idParameters, entryParameter }) {
  const query = new URLSearchParams(location.search);
  const parameter = idParameters.find((name) => query.has(name));
  if (!parameter) return { id: query.get("visitor"), recruited: false };
  // In an email address, a plus is a plus.
  const literal = new URLSearchParams(location.search.replaceAll("+", "%2B")).get(parameter);
  const id = literal.includes("@") ? literal : query.get(parameter);
  return { id: id.trim(), recruited: true, submission: entryParameter && query.get(entryParameter) };
}

export function writeAddress({ id, recruited }, key, token = key) {
  const address = new URL(location.href);
  if (id && !recruited) address.searchParams.set("visitor", id);
  address.hash = key ? `key=${key}` : "";
  history.replaceState({ token }, "", address);
  address.hash = token ? `key=${token}` : "";
  for (const field of document.querySelectorAll(".private-link")) {
    Object.assign(field, { value: address.href, onfocus: () => field.select() });
  }
}

/** For a reload. Whoever presses Back, or reopens a closed tab, may be the computer's next user. */
export function tabToken() {
  const cameBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  return cameBack && !document.wasDiscarded ? null : history.state?.token;
}

// Back can also bring the page itself out of the browser's cache.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  history.replaceState(null, "");
  location.reload();
});

// The browser keeps a key only while its owner is under way, since the computer may be shared.
const place = (id) => `key:${location.pathname}:${id.toLowerCase()}`;
export const keptKey = (id) => recall(place(id));

export function keepKey({ id, recruited }, kept) {
  if (!id) return;
  remember(place(id), kept);
  if (!recruited && (kept || recall("visitor") === id)) remember("visitor", kept && id);
}

// Who this is. The answer lives in the page's address, so that it needs no cookie or storage.

import { recall, remember } from "./storage.js";

export function identify(idParameters) {
  const address = new URL(location.href);
  const parameter = idParameters.find((name) => address.searchParams.has(name));
  if (parameter) return { id: address.searchParams.get(parameter).trim(), recruited: true };

  const id = address.searchParams.get("visitor") ?? recall("visitor") ?? randomId();
  remember("visitor", id);
  address.searchParams.set("visitor", id);
  history.replaceState(null, "", address);
  return { id, recruited: false };
}

function randomId() {
  const words = crypto.getRandomValues(new Uint32Array(4));
  return Array.from(words, (word) => word.toString(36)).join("");
}

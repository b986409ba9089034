// A withdrawal is written down before it is sent, so that it outlasts a closed tab.

import { halt } from "./screens.js";
import { post } from "./server.js";
import { recall, remember } from "./storage.js";

const PLACE = `withdrawals:${location.pathname}`;
const unsent = () => recall(PLACE) ?? [];

let sending = false;
addEventListener("beforeunload", (event) => sending && event.preventDefault());

async function send(token) {
  await post("withdraw", token).catch(() => {}); // a refusal is final
  const others = unsent().filter((other) => other !== token);
  remember(PLACE, others.length ? others : null);
}

/** Whoever opens the study next in this browser delivers them. */
export const sendEarlierWithdrawals = () => Promise.all(unsent().map(send));

export async function withdraw(token) {
  remember(PLACE, [...unsent(), token]);
  halt("withdrawing");
  sending = true;
  await send(token);
  sending = false;
}

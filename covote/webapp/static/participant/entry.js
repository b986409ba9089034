// From the page's address to a participant.

import { Refusal } from "./connection.js";
import { keepKey, keptKey, keyIn, randomId, readAddress, tabToken, writeAddress } from "./identity.js";
import { pressed, show } from "./screens.js";
import { recall } from "./storage.js";

/** Whether they have begun, and have yet to see their last page. */
const isUnderWay = ({ stage, closed }, { asks }) =>
  ["consented", "working"].includes(stage) || (stage === "finished" && asks && !closed);

/** A visitor who left off in this browser may go on, but need not be the one who sits here now. */
async function visitorId() {
  const earlier = recall("visitor");
  if (earlier) {
    const same = (await pressed(show("returning"))) === "same";
    show("waiting");
    if (same) return earlier;
  }
  return randomId();
}

async function pastedKey(triedBefore) {
  const [section, field] = [show("used"), document.getElementById("pasted-link")];
  document.getElementById("wrong-link").hidden = !triedBefore;
  field.onkeydown = ({ key }) => key === "Enter" && section.querySelector("button").click();
  await pressed(section);
  return keyIn(field.value);
}

/** Resolve to the participant's progress, once they have shown that it is theirs. */
export async function enter(server, config) {
  const who = readAddress(config);
  let key = keyIn(location.href);
  // The link that a researcher hands out to someone who lost theirs holds nothing but the key.
  if ((who.id === null || config.team) && key) {
    server.token = key;
    writeAddress(who, key);
    return server.resume();
  }
  if (config.team) throw new Refusal({ error: "bad-link" });
  const token = who.id && tabToken();
  who.id ??= await visitorId();
  writeAddress(who, key, token);

  const kept = keptKey(who.id);
  const browser = kept?.browser ?? randomId();
  server.onProgress((progress) => {
    keepKey(who, isUnderWay(progress, config) ? { key: progress.passing_key, browser } : null);
    writeAddress(who, progress.passing_key, progress.token);
  });
  for (let tries = 0; ; tries += 1) {
    try {
      return await server.enter({ ...who, browser, keys: [key, token, kept?.key].filter(Boolean) });
    } catch (refusal) {
      if (refusal.code !== "used") throw refusal;
      key = await pastedKey(tries > 0);
    }
  }
}

// The participant's path. The server names the stage, and each step leads to the next.

import { Refusal } from "./connection.js";
import { suitsTheStudy } from "./device.js";
import { enter } from "./entry.js";
import { offerExit } from "./exit.js";
import { tellPay } from "./pay.js";
import { PreviewServer, shorten } from "./preview.js";
import { waitForRoom, watchForReturn } from "./room.js";
import { halt, openDialog, pressed, show } from "./screens.js";
import { Server } from "./server.js";
import { Steps } from "./steps.js";
import { forgetAllOf } from "./storage.js";
import { sendEarlierWithdrawals, withdraw } from "./withdrawal.js";

const TURNED_AWAY = ["full", "closed", "ended", "barred", "bad-link", "unlisted", "small-screen"];

const config = JSON.parse(document.getElementById("config").textContent);
if (config.preview) shorten(config);
const task = await import(`./tasks/${config.task}.js`);
const server = config.preview ? new PreviewServer(config) : new Server((code) => waitForRoom(server, code));
const steps = new Steps(server, config, task, stop);

async function stop(error) {
  if (TURNED_AWAY.includes(error.code)) return halt(error.code);
  const isBadId = error.code === "malformed" && error.message.startsWith("id:");
  if (isBadId || (error.code === "unknown" && (config.team || !location.search))) return halt("bad-link");
  document.getElementById("cause").textContent = document.documentElement.lang.startsWith("en") ? error.message : (error.code ?? error.name);
  await pressed(halt("interrupted"));
  location.reload();
}

async function offerWithdrawal() {
  if ((await openDialog("withdraw")) !== "withdraw") return;
  steps.outbox?.clear();
  if (!config.preview) await withdraw(server.token);
  location.reload();
}

async function arrive() {
  tellPay({ pay: {} });
  if (config.preview) return server.resume();
  await sendEarlierWithdrawals();
  // Before they enter, so that they take no place.
  if (!suitsTheStudy(config)) throw new Refusal({ error: "small-screen" });
  server.onProgress(({ name }) => document.getElementById("member")?.replaceChildren(name ?? ""));
  server.onProgress(tellPay);
  server.onProgress(({ token, completion_code: isOver }) => isOver && forgetAllOf(token));
  watchForReturn(server, config.quietSeconds, stop);
  const progress = await enter(server, config);
  if (!progress.stopped_by) return progress;
  await waitForRoom(server, progress.stopped_by);
  return server.resume();
}

document.getElementById("open-help").onclick = () => openDialog("help");
document.getElementById("open-withdraw")?.addEventListener("click", offerWithdrawal);
for (const link of document.querySelectorAll(":is(main, dialog) a:not([target])")) link.target = "_blank";
addEventListener("beforeunload", (event) => {
  if (steps.outbox && !steps.outbox.isEmpty) event.preventDefault();
});
// A private link that is pasted into an open tab differs from its address only in the fragment.
addEventListener("hashchange", () => location.reload());

try {
  let progress = await arrive();
  for (let step; (step = steps.next(progress)); ) progress = await step(progress);
  await offerExit(server, progress);
  show(progress.stage);
} catch (error) {
  stop(error);
}

// The participant's path. The server names the stage, and each step here leads to the next.

import { offerExit } from "./exit.js";
import { identify } from "./identity.js";
import { Outbox } from "./outbox.js";
import { PREVIEW_TRIALS, PreviewServer } from "./preview.js";
import { halt, openDialog, pressed, show } from "./screens.js";
import { Server } from "./server.js";

const PRELOAD = 4;

const config = JSON.parse(document.getElementById("config").textContent);
const { ask } = await import(`./tasks/${config.task}.js`);
const server = config.preview ? new PreviewServer(config) : new Server(identify(config.idParameters));
const trials = config.preview ? PREVIEW_TRIALS : config.trials;
let outbox;

/** Return a function that gives a position's picture, and starts loading the next few. */
function preloading(load, total) {
  const loading = new Map();
  return (position) => {
    for (let next = position; next <= position + PRELOAD && next < total; next += 1) {
      if (!loading.has(next)) loading.set(next, load(next));
    }
    const picture = loading.get(position);
    loading.delete(position);
    return picture;
  };
}

async function consent() {
  const agreed = (await pressed(show("consent"))) === "agree";
  show("waiting");
  return server.consent(agreed);
}

async function reconsider() {
  await offerExit(server, document.getElementById("declined"));
  await pressed(show("declined"));
  return consent();
}

async function check({ check_attempts: attempt }) {
  const total = config.check.pictures;
  document.getElementById("attempts-left").textContent = config.check.attempts - attempt;
  await pressed(show(attempt === 0 ? "instructions" : "retry"));
  show("trial");
  const pictureAt = preloading((position) => server.checkPicture(attempt, position), total);
  const labels = [];
  for (let done = 0; done < total; done += 1) {
    labels.push((await ask(pictureAt(done), { caption: "Check: picture", done, total })).label);
  }
  show("waiting");
  return server.check(attempt, labels);
}

async function work(progress) {
  outbox = new Outbox(server, progress, stop);
  await outbox.flush(); // what an earlier visit could not send
  if (outbox.stored === 0) await pressed(show(config.check.enabled ? "ready" : "instructions"));
  show("trial");
  const pictureAt = preloading(server.trialPicture, trials);
  for (let done = outbox.stored; done < trials; done = Math.max(done + 1, outbox.stored)) {
    const answer = await ask(pictureAt(done), { caption: "Picture", done, total: trials });
    outbox.add({ trial: done, ...answer });
  }
  show("saving");
  await outbox.flush();
  return server.enter();
}

async function closingQuestions() {
  const form = show("questions").querySelector("form");
  // A click, not a submission, which a sandboxed frame may forbid. Enter in a field clicks too.
  form.onsubmit = (event) => event.preventDefault();
  do await pressed(form);
  while (!form.reportValidity());
  const replies = Object.fromEntries(new FormData(form));
  show("saving");
  return server.close(replies);
}

function nextStep(progress) {
  if (progress.stage === "finished") return config.asks && !progress.closed && closingQuestions;
  return { arrived: consent, declined: reconsider, consented: check, working: work }[progress.stage];
}

async function end({ stage, completion_code: code }) {
  const exit = await offerExit(server, document.getElementById(stage));
  for (const place of document.querySelectorAll(".code")) place.textContent = exit.code ?? code ?? "";
  document.getElementById("kept-code").hidden = !code;
  show(stage);
}

async function stop(error) {
  if (["full", "closed", "barred", "bad-link"].includes(error.code)) return halt(error.code);
  if (error.code === "malformed" && error.message.startsWith("id:")) return halt("bad-link");
  document.getElementById("cause").textContent = error.message;
  await pressed(halt("interrupted"));
  location.reload();
}

async function withdraw() {
  if ((await openDialog("withdraw")) !== "withdraw") return;
  halt("waiting");
  outbox?.clear();
  await server.withdraw?.();
  location.reload();
}

document.getElementById("open-help").onclick = () => openDialog("help");
document.getElementById("open-withdraw").onclick = () => withdraw().catch(() => location.reload());
for (const link of document.querySelectorAll(":is(main, dialog) a")) link.target = "_blank";
addEventListener("beforeunload", (event) => {
  if (outbox && !outbox.isEmpty) event.preventDefault();
});

try {
  let progress = await server.enter();
  for (let step; (step = nextStep(progress)); ) progress = await step(progress);
  await end(progress);
} catch (error) {
  stop(error);
}

// After a break, the money kept for a participant may have gone to someone else.

import { cover, pressed } from "./screens.js";

let waiting = null;

async function untilThereIsRoom(server, code) {
  const note = document.getElementById("still-no-room");
  note.hidden = true;
  while (code) {
    await pressed(cover(code));
    note.hidden = true;
    code = (await server.resume()).stopped_by;
    note.hidden = false;
  }
  cover(null);
}

/** Hold the study where it is, with its unsent answers, until they can go on. */
export function waitForRoom(server, code) {
  waiting ??= untilThereIsRoom(server, code).finally(() => (waiting = null));
  return waiting;
}

/** Ask at the first sign of someone who is back at an open tab, before they do more work. */
export function watchForReturn(server, quietSeconds, onRefusal) {
  let underWay = false;
  server.onProgress(({ stage }) => (underWay = ["consented", "working"].includes(stage)));

  async function ask() {
    if (!underWay || waiting || document.hidden || Date.now() - server.heardAt < 1000 * quietSeconds) return;
    server.heardAt = Date.now();
    const { stopped_by: code } = await server.resume();
    if (code) await waitForRoom(server, code);
  }
  for (const sign of ["pointermove", "pointerdown", "keydown", "focus", "visibilitychange"]) {
    addEventListener(sign, () => ask().catch(onRefusal), true);
  }
}

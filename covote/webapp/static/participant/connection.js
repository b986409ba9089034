// Requests that are sent again until the server answers, and the notice shown meanwhile.

const TIMEOUT_MS = 30_000;
const LONGEST_PAUSE_MS = 5_000;

/** The server understood and said no, so sending again cannot help. */
export class Refusal extends Error {
  constructor({ error, message }) {
    super(message);
    this.code = error;
  }
}

const failing = new Set();

function mark(request, isFailing) {
  failing[isFailing ? "add" : "delete"](request);
  document.getElementById("connection").hidden = failing.size === 0;
}

function pause(milliseconds) {
  return new Promise((resolve) => {
    const wake = () => {
      removeEventListener("online", wake);
      resolve();
    };
    addEventListener("online", wake);
    setTimeout(wake, milliseconds);
  });
}

/** Fetch, and pass the response to `read`. A failure in either is tried again. */
export async function persist(url, options, read) {
  const request = Symbol(url);
  try {
    for (let failures = 0; ; failures += 1) {
      try {
        // Each try gets longer, so that a large picture on a slow link arrives in the end.
        const signal = AbortSignal.timeout(TIMEOUT_MS * Math.min(failures + 1, 4));
        const response = await fetch(url, { ...options, signal });
        if (response.ok) return await read(response);
        const passing = response.status >= 500 || [408, 429].includes(response.status);
        if (!passing) throw new Refusal(await response.json());
      } catch (error) {
        if (error instanceof Refusal) throw error;
      }
      mark(request, true);
      await pause(Math.min(250 * 2 ** failures, LONGEST_PAUSE_MS) * (0.5 + Math.random() / 2));
    }
  } finally {
    mark(request, false);
  }
}

/** Resolve to a decoded image, which the browser can paint in its next frame. */
export function fetchPicture(url, headers) {
  return persist(url, { headers }, async (response) => {
    const image = new Image();
    image.alt = "The picture to classify";
    image.src = URL.createObjectURL(await response.blob());
    await image.decode();
    return image;
  });
}

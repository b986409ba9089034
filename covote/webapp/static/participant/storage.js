// Local storage where the browser allows it. Nothing depends on it.

export function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(`covote:${key}`));
  } catch {
    return null;
  }
}

/** Store a value; `null` removes it. */
export function remember(key, value) {
  try {
    if (value === null) localStorage.removeItem(`covote:${key}`);
    else localStorage.setItem(`covote:${key}`, JSON.stringify(value));
  } catch {
    // Blocked or full.
  }
}

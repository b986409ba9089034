// Local storage where the browser allows it. The study works without.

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

/** The names of these entries hold the token, which the next user of a computer must not find. */
export function forgetAllOf(token) {
  for (const kind of ["answers", "shown", "measured"]) remember(`${kind}:${token}`, null);
}

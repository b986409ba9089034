// Pictures load while earlier ones are on screen.

/** Return a function that gives a position's picture, and starts loading the next few. */
export function preloading(load, total, ahead) {
  const loading = new Map();
  return (position) => {
    for (let next = position; next <= position + ahead && next < total; next += 1) {
      if (loading.has(next)) continue;
      loading.set(next, load(next));
      loading.get(next).catch(() => loading.delete(next)); // it may succeed when its turn comes
    }
    const picture = loading.get(position);
    loading.delete(position);
    return picture;
  };
}

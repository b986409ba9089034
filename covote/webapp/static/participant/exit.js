// The way back to the recruiter, at the foot of a last page.

/** Resolve to the server's description of the way out, once `section` shows it. */
export async function offerExit(server, section) {
  const exit = await server.exit(Object.fromEntries(new URL(location.href).searchParams));
  const block = document.getElementById("exit").content.firstElementChild.cloneNode(true);
  const [note, form, link] = ["p", "form", "a"].map((tag) => block.querySelector(tag));
  Object.assign(note, { textContent: exit.note ?? "", hidden: !exit.note });
  if (exit.form) {
    form.action = exit.url;
    form.querySelector("button").textContent = exit.label;
    for (const [name, value] of Object.entries(exit.form)) {
      form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
    }
  } else form.remove();
  if (exit.url && !exit.form) Object.assign(link, { href: exit.url, textContent: exit.label });
  else link.parentElement.remove();
  section.querySelector(".exit")?.remove();
  section.append(block);
  return exit;
}

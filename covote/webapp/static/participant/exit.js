// The way back to the recruiter, at the foot of a last page.

/** Put the code and the way out on the page of this ending. */
export async function offerExit(server, { stage, completion_code: code }) {
  const section = document.getElementById(stage);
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
  for (const place of section.querySelectorAll(".code")) place.textContent = exit.code ?? code ?? "";
}

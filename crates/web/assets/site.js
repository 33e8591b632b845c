// @ts-check
// Every page works without this. It adds copying, the search key, and loading in place.

/** Replaces an element's content with a fragment from the server, or else leaves its link.
 * @param {HTMLElement} element
 * @param {string | undefined} address
 * @returns {Promise<void>} */
async function load(element, address) {
  const response = address && (await fetch(address));
  if (response && response.ok) element.innerHTML = await response.text();
}

/** Shows the command too, so that it can be read before it is run, or selected if the clipboard is refused.
 * @param {string} command
 * @returns {Promise<void>} */
async function copy(command) {
  const label = await navigator.clipboard.writeText(command).then(() => "Copied: ", () => "Copy this: ");
  const code = Object.assign(document.createElement("code"), { textContent: command });
  document.getElementById("copied")?.replaceChildren(label, code);
}

const address = new URL(location.href);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

// A line that holds only bookkeeping is not shown, so the next one stands in.
const wanted = Number(address.searchParams.get("line"));
if (wanted) {
  const next = [...document.querySelectorAll(".transcript > [id]")].find((it) => Number(it.id.slice(1)) >= wanted);
  (document.querySelector(".target") ?? next)?.scrollIntoView();
}

for (const element of document.querySelectorAll("[data-load]")) {
  if (element instanceof HTMLElement) load(element, element.dataset.load);
}

document.addEventListener("toggle", ({ target }) => {
  const section = target instanceof Element && target.querySelector(":scope[open] > [data-load-when-open]");
  if (section instanceof HTMLElement) {
    load(section, section.dataset.loadWhenOpen);
    delete section.dataset.loadWhenOpen;
  }
}, true);

document.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLElement && target.dataset.copy) copy(target.dataset.copy);
});

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  const isTyping = event.target instanceof Element && event.target.matches("input, select");
  const isAsked = (event.key === "k" && (event.ctrlKey || event.metaKey)) || (event.key === "/" && !isTyping);
  if (isAsked && search instanceof HTMLInputElement) {
    event.preventDefault();
    search.focus();
    search.select();
  }
});

// The transcript may name an image that it does not hold. Its `[image]` stays.
document.addEventListener("error", ({ target }) => {
  if (target instanceof HTMLImageElement) target.parentElement?.remove();
}, true);

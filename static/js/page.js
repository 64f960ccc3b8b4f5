// What every page has: the CSRF token on htmx requests, the dialog, and word of a lost server.

export const csrfToken = document.querySelector("meta[name=csrf-token]").content;
export const byId = (id) => document.getElementById(id);

export function showOffline(isOffline) {
  byId("offline").hidden = !isOffline;
}

document.addEventListener("htmx:config:request", ({ detail }) => {
  detail.ctx.request.headers["X-CSRFToken"] = csrfToken;
});
document.addEventListener("htmx:before:response", () => showOffline(false));
document.addEventListener("htmx:error", ({ detail }) => {
  // This is how fetch reports a network failure. A request that we abort is another error.
  if (detail.error instanceof TypeError) showOffline(true);
});

const dialog = byId("dialog");
new MutationObserver(() => dialog.open || dialog.showModal()).observe(byId("dialog-body"), {
  childList: true,
});
dialog.addEventListener("click", (event) => {
  if (event.target.closest("[data-close]")) dialog.close();
});

document.addEventListener("change", ({ target }) => {
  target.closest("form[data-submit-on-change]")?.requestSubmit();
});

for (const form of document.querySelectorAll("form[data-warn-unsaved]")) {
  let isUnsaved = form.dataset.warnUnsaved === "now";
  form.addEventListener("input", () => (isUnsaved = true));
  form.addEventListener("submit", () => (isUnsaved = false));
  addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
}

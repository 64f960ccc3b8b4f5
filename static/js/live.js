// Shows on the canvas which version is live, and whether the canvas differs from it.

import { byId } from "./page.js";

export function showLive(live) {
  const button = byId("live-version");
  button.hidden = !live;
  if (!live) return;
  button.classList.toggle("tone-limit", live.differs);
  button.classList.toggle("tone-pass", !live.differs);
  button.querySelector("use").setAttribute("href", live.differs ? "#icon-limit" : "#icon-pass");
  button.querySelector("span").textContent = live.differs ? `Differs from live version ${live.version}` : `Version ${live.version} live`;
}

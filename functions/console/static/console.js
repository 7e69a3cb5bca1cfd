// Optional enhancements: the viewer's time zone, and updates without a reload. Every action works without them.
"use strict";

// The server formats all times, in the time zone that this cookie names.
function storeTimeZone() {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const cookie = `curfew_zone=${zone}`;
  const isStored = () => document.cookie.split("; ").includes(cookie);
  if (!zone || isStored()) return;
  document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
  if (isStored() && zone !== document.documentElement.dataset.zone) location.reload();
}

function isInUse(region) {
  const hasInput = [...region.querySelectorAll("input")].some((input) => input.value !== input.defaultValue);
  return hasInput || region.contains(document.activeElement) || region.querySelector("details[open]");
}

async function refreshRegions() {
  const response = await fetch(location.href, { redirect: "error" });
  if (!response.ok) throw new Error(`refresh failed with status ${response.status}`);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const region of document.querySelectorAll("[data-live]")) {
    const updated = page.getElementById(region.id);
    if (updated && updated.innerHTML !== region.innerHTML && !isInUse(region)) region.replaceChildren(...updated.childNodes);
  }
  document.title = page.title;
  document.body.dataset.refreshSeconds = page.body.dataset.refreshSeconds;
}

async function pollPage() {
  const staleNotice = document.getElementById("stale");
  while (Number(document.body.dataset.refreshSeconds) > 0) {
    await new Promise((resolve) => setTimeout(resolve, document.body.dataset.refreshSeconds * 1000));
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
    staleNotice.hidden = await refreshRegions().then(() => true, () => false);
  }
}

storeTimeZone();
document.addEventListener("DOMContentLoaded", pollPage);

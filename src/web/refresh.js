// Keeps an open page up to date, and says so when it cannot. Every page also works without this.

const REFRESH_MILLISECONDS = 10_000;
const TIMEOUT_MILLISECONDS = 10_000;

let refreshedAt = Date.now();
let refreshing = false;

/**
 * Changes only what differs, so that typed text, the selection and the scroll position stay.
 * @param {ChildNode} shown
 * @param {ChildNode} fresh
 * @returns {void}
 */
function update(shown, fresh) {
  const isChoosing = shown instanceof HTMLSelectElement && shown === document.activeElement;
  if (isChoosing || shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element && fresh instanceof Element && shown.tagName === fresh.tagName)) {
    shown.replaceWith(fresh);
    return;
  }
  const choice = shown instanceof HTMLSelectElement ? shown.value : "";
  updateAttributes(shown, fresh);
  updateChildren(shown, fresh);
  if (shown instanceof HTMLSelectElement) shown.value = choice;
}

/**
 * @param {Element} shown
 * @param {Element} fresh
 * @returns {void}
 */
function updateAttributes(shown, fresh) {
  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
}

/**
 * @param {Element} shown
 * @param {Element} fresh
 * @returns {void}
 */
function updateChildren(shown, fresh) {
  const leftOver = [...shown.childNodes];
  for (const child of [...fresh.childNodes]) {
    const counterpart = leftOver.shift();
    if (counterpart) update(counterpart, child);
    else shown.append(child);
  }
  for (const child of leftOver) child.remove();
}

/**
 * @param {Document} fresh
 * @returns {void}
 */
function show(fresh) {
  const focusedLink = document.activeElement?.getAttribute("href");
  document.title = fresh.title;
  update(document.body, fresh.body);
  // Rows move as verdicts change, and the keyboard must stay on the same CronJob.
  if (focusedLink && document.activeElement?.getAttribute("href") !== focusedLink) {
    [...document.links].find((link) => link.getAttribute("href") === focusedLink)?.focus({ preventScroll: true });
  }
}

/**
 * The two largest units, as the server writes them.
 * @param {number} seconds
 * @returns {string}
 */
function brief(seconds) {
  const [days, hours, minutes] = [seconds / 86_400, (seconds / 3600) % 24, (seconds / 60) % 60].map(Math.floor);
  if (days) return `${days}d${hours}h`;
  if (hours) return `${hours}h${minutes}m`;
  return minutes ? `${minutes}m${seconds % 60}s` : `${seconds}s`;
}

/**
 * @param {string} reason
 * @returns {void}
 */
function warn(reason) {
  const notice = document.getElementById("unreachable");
  const age = brief(Math.round((Date.now() - refreshedAt) / 1000));
  if (notice) notice.textContent = `This page has been out of date for ${age}: ${reason}.`;
  if (!document.title.startsWith("Out of date")) document.title = `Out of date · ${document.title}`;
}

/** @returns {Promise<void>} */
async function load() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS) });
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const { version, waiting } = fresh.body.dataset;
  if (version === undefined) {
    warn(`the answer was not the exporter's page (HTTP ${response.status})`);
  } else if (waiting !== undefined && document.body.dataset.waiting === undefined) {
    warn("the exporter has restarted, and is waiting for its first sync");
  } else if (version !== document.body.dataset.version) {
    // Another release's markup needs its own style sheet.
    location.reload();
  } else {
    show(fresh);
    refreshedAt = Date.now();
  }
}

/** @returns {Promise<void>} */
async function refresh() {
  if (document.hidden || refreshing) return;
  refreshing = true;
  await load().catch(() => warn("the exporter does not answer"));
  refreshing = false;
}

setInterval(refresh, REFRESH_MILLISECONDS);
document.addEventListener("visibilitychange", refresh);

// Back can bring a page out of the browser's memory, with the filter that was typed to leave it.
addEventListener("pageshow", (event) => {
  if (event.persisted) document.querySelector("form")?.reset();
});

// Only the browser knows the reader's zone.
addEventListener("pointerover", ({ target }) => {
  if (target instanceof HTMLTimeElement) {
    target.title = new Date(target.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
  }
});

// Talking to the server from a page.

class Refused extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

// Read each time: signing in again, even in another tab, changes it.
function csrfToken() {
  return document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "";
}

/** Posts FormData or JSON and returns the JSON answer. Throws Refused, with status 0 when unreachable. */
export async function post(url, body = {}) {
  const isForm = body instanceof FormData;
  const headers = { Accept: "application/json", "X-CSRFToken": csrfToken() };
  if (!isForm) headers["Content-Type"] = "application/json";
  const options = { method: "POST", headers, body: isForm ? body : JSON.stringify(body), redirect: "manual" };
  if (!isForm) options.signal = AbortSignal.timeout(30_000);
  const response = await fetch(url, options).catch(() => {
    throw new Refused("The server cannot be reached.", 0);
  });
  if (response.type === "opaqueredirect") throw new Refused("You are signed out.", 401);
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  throw new Refused(answer?.error ?? `The server refused (${response.status}).`, response.status);
}

export function notify(message, tone = "error") {
  const notice = Object.assign(document.createElement("p"), { className: `notice ${tone}`, textContent: message });
  document.querySelector("#notices").replaceChildren(notice);
  notice.scrollIntoView({ block: "nearest" });
}

// crypto.randomUUID exists only on HTTPS and loopback.
export function randomId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

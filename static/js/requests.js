// Talking to the server from a page.

class Failure extends Error {
  /** `considered` is true of Relevue's own refusal. Anything else, such as a proxy's page, may pass. */
  constructor(message, status, considered = false) {
    super(message);
    Object.assign(this, { status, considered, signedOut: !considered && (status === 401 || status === 403) });
  }
}

// Read each time: signing in again, even in another tab, changes it.
function csrfToken() {
  return document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "";
}

const PATIENCE_MILLISECONDS = 30_000;

/** A successful response. Throws Failure, with status 0 when the server is unreachable. */
export async function ask(url, options = {}) {
  const response = await fetch(url, { redirect: "manual", signal: AbortSignal.timeout(PATIENCE_MILLISECONDS), ...options }).catch(() => {
    throw new Failure("The server cannot be reached.", 0);
  });
  if (response.type === "opaqueredirect") throw new Failure("You are signed out.", 401);
  if (response.ok) return response;
  const error = (await response.json().catch(() => null))?.error;
  const message = typeof error === "string" ? error : `The server is not answering properly (${response.status}).`;
  throw new Failure(message, response.status, response.headers.has("Relevue-Refusal"));
}

/** Posts FormData or JSON and returns the JSON answer. Throws as `ask` does. */
export async function post(url, body = {}) {
  const headers = { Accept: "application/json", "X-CSRFToken": csrfToken() };
  // An upload may take any time.
  const content = body instanceof FormData
    ? { headers, body, signal: null }
    : { headers: { ...headers, "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await ask(url, { method: "POST", ...content });
  const answer = await response.json().catch(() => null);
  if (!answer) throw new Failure("The server is not answering properly.", response.status);
  return answer;
}

export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** In another tab, so that this page keeps what it holds. */
export const signInLink = () => element("a", { href: "/sign-in/", target: "_blank", textContent: "Sign in again" });

export function notify(message, tone = "error") {
  const notice = element("p", { className: `notice ${tone}`, textContent: message });
  document.querySelector("#notices").replaceChildren(notice);
  notice.scrollIntoView({ block: "nearest" });
}

// crypto.randomUUID exists only on HTTPS and loopback.
export function randomId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

// The one conversation with the server: a single request at a time, repeated until it gets through.

const TIMEOUT_MS = 15_000;
const LONGEST_WAIT_MS = 4000;

export class Link {
  trouble = null; // "offline", "signed_out" or "removed" while requests do not get through
  sentAt = 0;
  #busy = false;
  #again = false;
  #failures = 0;
  #retry;

  // `compose` gives the next request's body, or nothing if there is nothing to say.
  constructor(url, { compose, receive, changed }) {
    Object.assign(this, { url, compose, receive, changed });
    addEventListener("online", () => this.sync());
  }

  async sync() {
    this.#again = true;
    if (this.#busy) return;
    this.#busy = true;
    clearTimeout(this.#retry);
    try {
      while (this.#again) {
        this.#again = false;
        const body = this.compose();
        if (body && !(await this.#exchange(body))) break;
      }
    } finally {
      this.#busy = false;
      this.changed();
    }
  }

  post(body, options) {
    return fetch(this.url, {
      method: "POST",
      // Read afresh each time: signing in again, in any tab, changes it.
      headers: { "Content-Type": "application/json", "X-CSRFToken": document.cookie.match(/\bcsrftoken=(\w+)/)?.[1] },
      body: JSON.stringify(body),
      ...options,
    });
  }

  async #exchange(body) {
    this.sentAt = Date.now();
    let reply;
    try {
      const response = await this.post(body, { signal: AbortSignal.timeout(TIMEOUT_MS) });
      this.trouble = response.ok ? null : ({ 403: "signed_out", 404: "removed" }[response.status] ?? "offline");
      if (response.ok) reply = await response.json();
    } catch {
      this.trouble = "offline";
    }
    if (this.trouble) {
      this.#retry = setTimeout(() => this.sync(), Math.min(250 * 2 ** this.#failures++, LONGEST_WAIT_MS));
      return false;
    }
    this.#failures = 0;
    this.receive(body, reply);
    this.changed();
    return true;
  }
}

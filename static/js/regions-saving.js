// A sheet's drawing on its way to and from the server. Each save names the drawings that it was made from,
// so that the server can merge it with what another tab has saved meanwhile.
import { forget, send, unsaved } from "./outbox.js";
import { ask, notify, randomId } from "./requests.js";

const RETRY_MILLISECONDS = 1500;

export class Saving {
  // The keys of the last drawing that the server is known to have, and of each one made from it since.
  #line = [];

  constructor(url) {
    this.url = url;
    document.addEventListener("outbox:saved", ({ detail: { answer } }) => {
      this.#line.splice(0, this.#line.indexOf(answer.latest));
    });
  }

  get unsaved() {
    return unsaved().filter(({ url }) => url === this.url);
  }

  // The latest drawing, or the version with this id.
  async fetch(version) {
    return (await ask(version ? `${this.url}?version=${version}` : this.url)).json();
  }

  // The outbox is asked first: what has left it by then is already on the server.
  async open() {
    for (;;) {
      try {
        return this.follow(this.unsaved.at(-1)?.mark ?? (await this.fetch()));
      } catch {
        notify("Your drawing cannot be fetched yet. Trying again…");
        await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
      }
    }
  }

  // Makes a drawing the one that the next save is made from.
  follow({ key, after = [], shapes, done }) {
    this.#line = key ? [...after, key] : [];
    return { shapes, done };
  }

  isFollowing(key) {
    return key === (this.#line.at(-1) ?? null);
  }

  // A drawing holds all that its unsent forerunners did. Another tab's are not among those.
  save(drawing) {
    const [key, after] = [randomId(), this.#line];
    this.#line = [...after, key];
    send(this.url, [{ ...drawing, key, after }]);
    forget(this.unsaved.filter(({ mark }) => after.includes(mark.key)));
  }
}

// What is on the person's desk: the card in hand, the cards after it, and the decisions not yet saved.

import { Card } from "./card.js";
import { Link } from "./link.js";
import { Store } from "./store.js";

const BATCH = 50;
const DRAFT_LIFE_MS = 30 * 24 * 3600 * 1000;
const CAN_BE_MENDED = ["invalid", "rationale_required"];

export class Desk {
  cards = []; // the first is in hand
  intent = "wait"; // what the server is asked for besides saving: "work", "wait" or "stop"
  session = null;
  ending = null; // why no more cards will come
  #decided = new Set(); // in any tab, so that a reply which was on its way cannot bring one back

  constructor({ sync, kind, person, project }, changed) {
    Object.assign(this, { kind, person, changed });
    this.outbox = new Store(person, project, "outbox");
    this.refused = new Store(person, project, "refused");
    this.drafts = new Store(person, project, "draft");
    this.link = new Link(sync, { compose: () => this.#compose(), receive: (...pair) => this.#receive(...pair), changed });
    for (const draft of this.drafts.all()) if (Date.now() - draft.at > DRAFT_LIFE_MS) this.drafts.remove(draft.assignment);
    this.outbox.watch((entry) => {
      if (entry) this.#putAway(entry.assignment);
      else this.link.sync();
      changed();
    });
  }

  start() {
    Object.assign(this, { intent: "work", ending: null, session: this.timeIsUp ? null : this.session });
    this.link.sync();
  }

  stop(ending) {
    Object.assign(this, { intent: "stop", ending, cards: [] });
    this.link.sync();
  }

  // By the wall clock, which also runs offline and while a laptop sleeps.
  get timeIsUp() {
    return this.session !== null && Date.now() >= this.session.deadline;
  }

  keepDraft(answer) {
    const assignment = this.cards[0].id;
    this.drafts.put(assignment, { assignment, answer, at: Date.now() });
  }

  decide(answer) {
    const { id: assignment, summary } = this.cards[0];
    const key = crypto.getRandomValues(new BigUint64Array(2)).join("-"); // randomUUID needs HTTPS
    this.outbox.put(key, { assignment, answer: { ...answer, key }, summary, at: Date.now() });
    this.drafts.remove(assignment);
    this.#putAway(assignment);
    if (this.timeIsUp) this.stop({ code: "session_capped", detail: "Your time is up. Take a rest before the next." });
    else this.link.sync();
  }

  #putAway(assignment) {
    this.#decided.add(assignment);
    this.cards = this.cards.filter((card) => card.id !== assignment);
  }

  #compose() {
    const decisions = this.outbox.all().slice(0, BATCH).map(({ assignment, answer }) => ({ assignment, answer }));
    if (!decisions.length && this.intent === "wait") return null;
    const then = this.intent === "work" && this.timeIsUp ? "wait" : this.intent;
    return { person: this.person, kind: this.kind, then, decisions, have: this.cards.map((card) => card.id) };
  }

  #receive(sent, reply) {
    sent.decisions.forEach(({ answer }, index) => this.#settle(answer.key, reply.results[index].refused));
    if (this.outbox.all().length) this.link.sync();
    if (sent.then !== this.intent) return;
    if (sent.then === "stop") this.intent = "wait";
    if (sent.then !== "work") return;

    if (reply.session) this.session = { ...reply.session, deadline: Date.now() + reply.session.seconds_left * 1000 };
    // The card in hand is never taken away: its answer is accepted even if it comes late.
    this.cards = this.cards.filter((card, index) => index === 0 || reply.hand?.includes(card.id));
    for (const card of (reply.cards ?? []).map((html) => new Card(html))) {
      const known = this.#decided.has(card.id) || this.cards.some((other) => other.id === card.id);
      if (!known) this.cards.push(card);
    }
    if (!this.cards.length && !reply.hand?.length) this.stop(reply.refused ?? { code: "done" });
  }

  #settle(key, refusal) {
    const entry = this.outbox.get(key);
    if (entry && refusal && CAN_BE_MENDED.includes(refusal.code)) {
      // The assignment is still theirs, so its card comes again, with what they typed.
      this.drafts.put(entry.assignment, { ...entry, error: refusal.detail });
      this.#decided.delete(entry.assignment);
    } else if (entry && refusal) {
      this.refused.put(key, { ...entry, error: refusal.detail });
    }
    this.outbox.remove(key);
  }
}

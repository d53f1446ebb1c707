// The session's figures, whether everything is saved, and what the server refused.

const WORTH_A_BREAK = 5 * 60; // seconds left
const byId = (id) => document.getElementById(id);

// Only a real change touches the page, so a screen reader is not told the same thing twice.
function write(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export function showStatus(desk, breakMinutes) {
  const entries = desk.outbox.all();
  const unsaved = entries.length;
  const { trouble } = desk.link;
  const stuck = `${unsaved} unsaved${trouble === "offline" ? ", retrying" : ""}`;
  write("saved", unsaved ? (trouble ? stuck : "Saving…") : trouble === "offline" ? "No connection" : "✓ All saved");
  byId("saved").role = trouble ? "alert" : null; // a screen reader need not hear of every save
  byId("saved").className = trouble ? "stuck" : unsaved ? "pending" : "";
  byId("signed-out").hidden = trouble !== "signed_out";
  byId("removed").hidden = trouble !== "removed";
  byId("correcting").hidden = !desk.correction;
  byId("remark").hidden = !desk.remark;
  write("remark", desk.remark);
  write("summary", desk.summary);
  byId("break").hidden = Date.now() - desk.unbrokenSince < breakMinutes * 60_000 || desk.secondsLeft < WORTH_A_BREAK;
  showRefused(desk);

  if (!desk.session) return;
  const left = desk.secondsLeft;
  const uncounted = entries.filter(({ act, answer, hold }) => act === "answer" && !answer.supersedes && !hold);
  write("decided", `${desk.session.decided + uncounted.length} decided`);
  write("time-left", left ? `${Math.ceil(left / 60)} min left` : desk.cards.length ? "Last item" : "Time is up");
  Object.assign(byId("time-used"), { hidden: false, value: 1 - left / desk.session.seconds });
}

function showRefused(desk) {
  for (const { key, act, answer, summary, error } of desk.refused.all()) {
    if (byId(key)) continue;
    const notice = Object.assign(document.createElement("p"), { id: key, className: "callout" });
    const dismiss = Object.assign(document.createElement("button"), { className: "link", textContent: "Dismiss" });
    dismiss.onclick = () => {
      desk.refused.remove(key);
      notice.remove();
    };
    const what = act === "answer" ? `${summary}, “${answer.rationale}”` : `your ${act === "ask" ? "note" : "flag"}, “${answer.note ?? answer.text}”`;
    notice.append(`Not stored: ${what}. ${error} `, dismiss);
    byId("notices").append(notice);
  }
}

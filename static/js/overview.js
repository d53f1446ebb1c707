// Sends what a decision screen left unsaved, for someone who comes back to the overview instead.

import { Desk } from "./screen/desk.js";

const notice = document.getElementById("unsaved");
const desk = new Desk(notice.dataset, { changed: () => (notice.hidden = !desk.outbox.all().length && !desk.refused.all().length) });
desk.link.sync();

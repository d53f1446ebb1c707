"""Small studies, and people who work on them through the API."""

import csv
import io
import json
from datetime import timedelta
from functools import partial

import tomli_w
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from apps.accounts.actions import issue_token
from apps.accounts.models import User
from apps.jobs.models import Job
from apps.jobs.runner import due, run_job
from apps.projects.models import Member
from apps.releases.models import Release

TEAM = {"cora": ["coordinator"], "ana": ["reader"], "ben": ["reader"], "judy": ["adjudicator"], "lyn": ["analyst"]}
QUESTION = {"key": "label", "prompt": "Who is covered?", "type": "choice", "labels": ["mutual", "one-way", "none"]}


def clauses(count):
    return [
        {"item_id": f"id-{n}", "clause": f"Clause {n} text", "outcome": f"OUTCOME-{n}", "site": f"SITE-{n % 2}"}
        for n in range(count)
    ]


def as_csv(rows):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def write_study(folder, items=4, team=TEAM, round=None, rounds=None, questions=(QUESTION,), columns=None, **top):
    rows = clauses(items) if isinstance(items, int) else items
    (folder / "items.csv").write_bytes(as_csv(rows).encode())
    shown = {"reader": ["clause"], "adjudicator": ["outcome"] if "outcome" in rows[0] else []}
    study = {
        "slug": "study",
        "guideline": {"text": "Decide who is **protected**.", "questions": list(questions)},
        "items": {"file": "items.csv", "id": "item_id", **shown, **(columns or {})},
        "members": [{"email": f"{name}@example.org", "roles": roles} for name, roles in team.items()],
        "rounds": rounds or [{"slug": "eval", "purpose": "evaluation", **(round or {})}],
        **top,
    }
    (folder / "study.toml").write_text(tomli_w.dumps(study), encoding="utf-8")
    return folder / "study.toml"


def text_of(response):
    return (b"".join(response.streaming_content) if response.streaming else response.content).decode(errors="replace")


def run_due():
    for job_id in list(due().order_by("due_at", "pk").values_list("pk", flat=True)):
        run_job.apply((job_id,), throw=True)


def run_jobs():
    """Those that are waiting to run soon, and those that they queue."""
    soon = Job.objects.filter(due_at__lt=timezone.now() + timedelta(minutes=5)).exclude(state="done")
    for _ in range(3):
        soon.filter(state="waiting").update(due_at="2000-01-01T00:00Z")
        run_due()
    assert not soon.exists()


class Person:
    def __init__(self, name, slug="study"):
        self.user, self.slug = User.objects.get(email=f"{name}@example.org"), slug
        self.api = Client(headers={"Authorization": f"Bearer {issue_token(self.user, 'test', 366, actor_id=None)}"})
        self.browser = Client()
        self.browser.force_login(self.user)

    @property
    def member(self):
        return Member.objects.get(user=self.user, project__slug=self.slug)

    def get(self, path=""):
        return self.api.get(f"/api/v1/projects/{self.slug}/{path}")

    def post(self, path, **body):
        return self.api.post(f"/api/v1/projects/{self.slug}/{path}", body, content_type="application/json")

    def page(self, path=""):
        return self.browser.get(f"/projects/{self.slug}/{path}")

    def sync(self, kind="read", then="work", decisions=(), have=(), **more):
        body = {"person": self.user.public_id, "kind": kind, "then": then, "decisions": decisions, "have": have}
        return self.browser.post(f"/projects/{self.slug}/sync/", body | more, content_type="application/json")

    def ask(self, kind="read"):
        return self.post("next/", kind=kind)

    def next(self, kind="read"):
        response = self.ask(kind)
        assert response.status_code in (200, 204), response.content
        return response.json() if response.status_code == 200 else None

    def answer(self, offer, label="mutual", **more):
        return self.act(offer, "answer", **{"answers": {"label": label}, "rationale": "because", **more})

    def act(self, offer, act, **body):
        return self.api.post(f"/api/v1/assignments/{offer['assignment']}/{act}/", body, content_type="application/json")

    def decide(self, label="mutual", kind="read", **more):
        """Answer the next item, and return it with the receipt; None if there is no work."""
        if offer := self.next(kind):
            response = self.answer(offer, label(offer) if callable(label) else label, **more)
            assert response.status_code == 201, response.content
            return offer | response.json()
        return None

    def read_all(self, label="mutual", **more):
        return list(iter(lambda: self.decide(label, **more), None))

    def rule_all(self, label="none", cause="ambiguity", **more):
        return self.read_all(label, kind="adjudication", cause=cause, **more)

    def export(self, table, history=False):
        response = self.get(f"export/{table}.jsonl?history={history}")
        assert response.status_code == 200, response.content
        return [json.loads(line) for line in text_of(response).splitlines()]

    def upload(self, content, name="items.csv", kind="items"):
        """`content` is rows, or a file's bytes."""
        file = SimpleUploadedFile(name, content if isinstance(content, bytes) else as_csv(content).encode())
        response = self.api.post(f"/api/v1/projects/{self.slug}/imports/", {"file": file, "kind": kind})
        assert response.status_code == 201, response.content
        return response.json()

    def run_import(self, upload, **options):
        """The import as its job leaves it, or the refusal to start it."""
        response = self.post(f"imports/{upload['id']}/", **options)
        if response.status_code != 202:
            return {"state": "refused", "error": response.json()["detail"]}
        run_jobs()
        return self.get(f"imports/{upload['id']}/").json()

    def import_items(self, content, name="items.csv", **options):
        return self.run_import(self.upload(content, name), **options)

    def open_round(self, slug, **plan):
        response = self.post("rounds/", slug=slug, despite_warnings=True, **plan)
        assert response.status_code == 201, response.content
        return response.json()

    def items(self, query=""):
        found, address = [], f"/api/v1/projects/{self.slug}/items/?{query}"
        while address:
            page = self.api.get(address).json()
            found, address = found + page["results"], page["next"]
        return found

    def publish(self, labels=None, change="substantive", **more):
        questions = {"questions": [QUESTION | {"labels": labels}]} if labels else {}
        response = self.post("guidelines/", change=change, **questions, **more)
        assert response.status_code == 201, response.content
        return response.json()

    def book(self, name, starts, minutes=60, **more):
        return self.post("bookings/", email=f"{name}@example.org", starts=str(starts), minutes=minutes, **more)

    def own(self, path="", **body):
        """The caller's sessions, in every project."""
        call = partial(self.api.post, data=body, content_type="application/json") if body else self.api.get
        return call(f"/api/v1/sessions/{path}")

    def release(self, round="eval", **options):
        response = self.post(f"rounds/{round}/release/", **options)
        assert response.status_code == 202, response.content
        run_jobs()
        made = Release.objects.get(pk=response.json()["id"])
        assert made.state == "done", made.error
        return made

    def send_table(self, path, rows, **fields):
        file = SimpleUploadedFile("sent.csv", rows if isinstance(rows, bytes) else as_csv(rows).encode())
        return self.api.post(f"/api/v1/projects/{self.slug}/{path}", {"file": file, **fields})

    def catch_up(self):
        current = self.get("guideline/").json()["guideline_version"]
        assert self.post("acknowledge/", guideline_version=current).status_code == 200
        return self

    def set_roles(self, name, *roles):
        response = self.post("members/", email=f"{name}@example.org", roles=roles)
        assert response.status_code == 200, response.content


class Team:
    """`team.ana` is Ana, signed in."""

    def __init__(self, project):
        self.project = project

    def __getattr__(self, name):
        setattr(self, name, Person(name, self.project.slug))
        return getattr(self, name)

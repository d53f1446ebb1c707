"""The API as a whole: its document, its paging and its client."""

import os
import subprocess
import sys

import pytest
import tomli_w

from apps.accounts.actions import issue_token
from apps.accounts.models import User
from doubleread.client import Client, Refused
from tests.support.full_study import existing, full_study
from tests.support.routes import every_route
from tests.support.studies import clauses, write_study

A_READERS = "/assignments/|/next/|/recent/|/pause/|/stop/|v1/sessions/"
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_the_document_has_every_call(client, real_db):
    documented = set(client.get("/api/v1/schema/?format=json").json()["paths"])
    routes = {route.replace("<", "{").replace(">", "}") for route in every_route() if route.startswith("/api/")}
    assert routes - documented == {"/api/v1/schema/", "/api/v1/docs/"}


def test_paging_through_any_list_gives_the_whole_of_it(real_db, tmp_path):
    team = full_study(tmp_path)
    User.objects.update(is_admin=True)
    paths, real, later_pages = team.cora.api.get("/api/v1/schema/?format=json").json()["paths"], existing(team), 0
    for path in (path.format(**real) for path, calls in paths.items() if "'limit'" in str(calls.get("get"))):
        api = (team.ana if "/recent/" in path else team.cora).api
        whole, found, address = api.get(path).json()["results"], [], f"{path}?limit=2"
        while address:
            page = api.get(address).json()
            later_pages += bool(found and page["results"])
            found, address = found + page["results"], page["next"]
        assert found == whole, path
    assert later_pages >= 20


@pytest.mark.parametrize(("name", "which"), [("cora", "--exclude-path-regex"), ("ana", "--include-path-regex")])
def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(real_db, live_server, tmp_path, name, which):
    team = full_study(tmp_path)
    User.objects.update(is_admin=True)
    real = {f"path.{name}": value for name, value in existing(team).items() if name not in ("table", "verb", "chart")}
    (tmp_path / "schemathesis.toml").write_text(tomli_w.dumps({"parameters": real}))
    token = issue_token(getattr(team, name).user, "fuzzing", actor_id=None)
    options = {"--checks": CHECKS, "--phases": "fuzzing", "--seed": "1", which: A_READERS}
    options |= {"--header": f"Authorization: Bearer {token}", "--max-examples": os.environ.get("EXAMPLES", "8")}
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{live_server.url}/api/v1/schema/?format=json"]
    command += [word for option in options.items() for word in option] + ["--suppress-health-check", "all"]
    result = subprocess.run(command, cwd=tmp_path, env=os.environ | {"no_proxy": "*"}, capture_output=True, text=True)
    assert (result.returncode, " passed" in result.stdout) == (0, True), result.stdout + result.stderr


def test_the_client_pushes_items_waits_and_pulls_labels(site):
    site.run("load", write_study(site.folder, 3, round={"reads": 1, "purpose": "training"}))
    site.start()
    cora, ana = site.run("token", "cora@example.org", "ana@example.org").split()
    with Client(site.url, ana, "study", trust_env=False) as reader:
        while offer := reader.call("POST", "next/"):
            answer = {"answers": {"label": "none" if "1" in offer["fields"]["clause"] else "mutual"}, "rationale": "x"}
            site.client(ana).post(f"/api/v1/assignments/{offer['assignment']}/answer/", json=answer)
        with pytest.raises(Refused) as refusal:
            list(reader.labels())
        assert refusal.value.status == 403
    with Client(site.url, cora, "study", trust_env=False) as client:
        assert client.wait(client.push_items(clauses(5)))["result"]["added"] == 2
        with pytest.raises(Refused, match="id-0"):
            client.wait(client.push_items([clauses(1)[0] | {"clause": "Changed after it was read"}]))
        labels = {row["item_id"]: row["label"] for row in client.labels(limit=1)}
        assert labels == {"id-0": "mutual", "id-1": "none", "id-2": "mutual"}
        assert len(list(client.each("labels/?label=none", limit="1"))) == 1
        assert client.call("GET", "export/labels.jsonl").count(b"\n") == 3
        assert [row["item_id"] for row in client.training(label="none")] == ["id-1"]

"""The demo, from installs that cannot see the checkout."""

import re
import subprocess
import sys

import pytest

from tests.support.needs import ROOT, need
from tests.support.site import Site

UV = ROOT / ".tools" / "bin" / "uv"


def uv(*arguments):
    subprocess.run([UV, "--quiet", *arguments], check=True, cwd=ROOT, timeout=600)


def wheel(folder):
    uv("build", "--out-dir", folder)  # by way of the source archive, as a release is
    return next(folder.glob("*.whl"))


def git_url(folder):
    need("git")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_runs_the_demo_and_every_role_has_something_to_see(tmp_path, source):
    if not UV.exists():
        pytest.skip("uv is missing; `make test` installs it")
    uv("export", "--frozen", "--no-dev", "--no-hashes", "--no-emit-project", "--output-file", tmp_path / "locked.txt")
    uv("venv", "--python", sys.executable, tmp_path / "env")
    uv("pip", "install", "--python", tmp_path / "env", "--constraint", tmp_path / "locked.txt", source(tmp_path))
    site = Site(tmp_path, "postgres://127.0.0.1/never-used", command=[tmp_path / "env" / "bin" / "doubleread"])
    try:
        site.start("demo", "--no-browser")
        links = dict(re.findall(r"  (\w+) +\S+@\S+ +(\S+)", site.log))
        expected = {
            "coordinator": "Krippendorff",
            "reader": "items are waiting",
            "adjudicator": "conflicts are waiting",
            "analyst": "training data",
        }
        for role, text in expected.items():
            browser = site.client()
            form = {"csrfmiddlewaretoken": browser.get(links[role]).cookies["csrftoken"]}
            page = browser.post(links[role], data=form, follow_redirects=True).text
            assert text in page
            assert "simulated" in page
            assert {browser.get(path).status_code for path in re.findall(r'"(/static/[^"]+)"', page)} == {200}
            if role == "coordinator":
                assert "Reads matched it" in browser.get("/projects/assisted/rounds/training/assistance/").text
        assert len(browser.get("/projects/indemnity/export/training.csv").text.splitlines()) > 15
        assert "Dividing cells" in browser.get("/").text
        assert "Unequal cover" in browser.get("/projects/indemnity/guideline/history/").text
        assert [path.name for path in (tmp_path / "data").iterdir()] == ["demo"]
    finally:
        site.stop()

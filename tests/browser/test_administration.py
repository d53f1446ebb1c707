import pyotp
from playwright.sync_api import expect

from apps.accounts.models import User
from apps.jobs.models import Job
from tests.support.full_study import PASSWORD, full_study


def test_an_administrator_sets_up_codes_manages_people_retries_a_job_and_tries_the_api_offline(
    real_db, tmp_path, live_server, new_page, look, settings
):
    team = full_study(tmp_path)
    User.objects.filter(pk=team.cora.user.pk).update(is_admin=True)
    failed = {"state": "failed", "error": "ValueError", "attempts": 5, "due_at": "2020-01-01T00:00Z"}
    Job.objects.create(function="apps.operations.upkeep.tidy", subject=0, **failed)
    settings.REQUIRE_TOTP = True
    page, asked = new_page(), []
    page.on("request", lambda request: asked.append(request.url))

    page.goto(live_server.url)
    page.get_by_label("E-mail address").fill("cora@example.org")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_label("six digits").fill(pyotp.TOTP(page.locator("#key").inner_text()).now())
    look(page)
    page.keyboard.press("Enter")
    expect(page.locator("#codes")).to_be_visible()
    look(page)
    page.get_by_role("link", name="I have kept them").click()

    page.get_by_role("link", name="Administration").click()
    ben = page.get_by_role("form", name="ben@example.org")
    ben.get_by_text("Change").click()
    look(page)
    ben.get_by_role("button", name="Deactivate").click()
    expect(ben).to_contain_text("Deactivated")
    page.get_by_role("link", name="Jobs").click()
    look(page)
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_text("There are none.")).to_be_visible()
    page.get_by_role("link", name="Log", exact=True).click()
    expect(page.get_by_role("table")).to_contain_text("Job retried")
    look(page)

    page.goto(f"{live_server.url}/account/")
    page.get_by_label("What it is for").fill("Trying the API")
    page.get_by_role("button", name="Create a token").click()
    token = page.locator("#secret").input_value()
    look(page)
    page.get_by_role("link", name="The API's reference").click()
    page.get_by_role("button", name="Authorize").click()
    page.locator(".auth-container input").fill(token)
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close").last.click()
    page.locator('[data-tag="templates"]').click()
    page.get_by_text("/api/v1/templates/").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("clauses")
    assert [url for url in asked if not url.startswith((live_server.url, "data:"))] == []

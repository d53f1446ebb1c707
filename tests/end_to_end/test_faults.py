"""Each fault strikes real processes while simulated readers work."""

import time
from contextlib import ExitStack

import psycopg
import pytest

from tests.support.crowd import BASE, Crowd
from tests.support.needs import need
from tests.support.servers import Postgres, disk, full, redis_server
from tests.support.site import Site, until
from tests.support.studies import as_csv, clauses


@pytest.fixture
def stack(tmp_path):
    """What the Compose file runs, with a PostgreSQL and a Redis of its own."""
    need("postgresql", "servers")
    with ExitStack() as exits:

        def start(megabytes=None):
            postgres = exits.enter_context(Postgres(exits.enter_context(disk(megabytes))))
            site = Site(tmp_path, postgres.url)
            site.postgres, site.redis = postgres, exits.enter_context(redis_server(tmp_path))
            site.env["REDIS_URL"] = site.redis.url
            exits.callback(site.close)
            crowd = Crowd(site)
            site.worker, site.scheduler = site.spawn("worker"), site.spawn("scheduler")
            site.start("serve", "--no-jobs", "--processes", "2")
            return site, crowd

        yield start


UNAVAILABLE = [(503, "unavailable")]


def test_the_web_server_is_killed(site):
    crowd = Crowd(site)
    site.start()
    with crowd.reading(setbacks=["no answer"]):
        for _ in range(2):
            for process in (*site.process.children(recursive=True), site.process):
                process.kill()
            site.process.wait()
            site.start()
            crowd.go_on()
    assert crowd.setbacks


def test_a_server_that_is_told_to_stop_finishes_the_request_in_hand(site):
    crowd = Crowd(site)
    site.start()

    def slowly():
        yield b"{"
        time.sleep(0.5)
        site.process.terminate()
        time.sleep(1.5)
        yield b"}"

    assert crowd.readers[0].post(f"{BASE}next/", content=slowly(), headers={"Content-Length": "2"}).status_code == 200
    assert site.process.wait(30) == 0
    assert site.attempt("alive", "scheduler").returncode == 1


def test_a_worker_is_killed_in_the_middle_of_a_job(stack):
    site, crowd = stack()
    with crowd.reading(), psycopg.connect(site.postgres.url, autocommit=True) as database:
        upload = crowd.cora.post(f"{BASE}imports/", files={"file": ("more.csv", as_csv(clauses(60_000)))}).json()
        address = f"{BASE}imports/{upload['id']}/"
        assert crowd.cora.post(address, json={}).status_code == 202
        until(lambda: crowd.cora.get(address).json()["progress"] > 0)
        site.worker.kill()
        crowd.go_on()
        assert crowd.cora.get(address).json()["state"] == "running"
        site.spawn("worker")
        until(lambda: crowd.cora.get(address).json()["state"] != "running", seconds=120)
        assert crowd.cora.get(address).json()["state"] == "done"
        count = database.execute("SELECT COUNT(*), COUNT(DISTINCT external_id) FROM items_item").fetchone()
        assert count == (60_000, 60_000)


def test_redis_stops_and_comes_back_empty(stack):
    site, crowd = stack()
    with crowd.reading():
        until(lambda: all(crowd.readiness().values()))
        site.redis.stop(9)
        until(lambda: not crowd.readiness()["redis"])
        assert [crowd.cora.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        crowd.go_on()
        site.redis.start()
        until(lambda: all(crowd.readiness().values()))


def test_postgresql_crashes_and_starts_again(stack):
    site, crowd = stack()
    with crowd.reading(setbacks=UNAVAILABLE):
        site.postgres.stop()
        until(lambda: crowd.setbacks)
        assert crowd.readiness() == {"database": False}
        site.postgres.start()


def test_postgresqls_disk_fills(stack):
    site, crowd = stack(megabytes=120)
    with crowd.reading(setbacks=UNAVAILABLE), full(site.postgres.folder):
        until(lambda: crowd.setbacks, seconds=60)


def test_the_embedded_databases_disk_fills(tmp_path):
    with disk(megabytes=40) as folder:
        site = Site(tmp_path)
        site.env |= {"DOUBLEREAD_DATA": str(folder / "data"), "REDIS_URL": ""}
        crowd = Crowd(site)
        try:
            site.start()
            with crowd.reading(setbacks=UNAVAILABLE), full(folder):
                until(lambda: crowd.setbacks, seconds=60)
                upload = crowd.cora.post(f"{BASE}imports/", files={"file": ("more.csv", as_csv(clauses(90_000)))})
                assert (upload.status_code, upload.json()["code"]) in UNAVAILABLE
                assert "No space left" in site.attempt("backup", folder / "backup.zip").stderr.replace(
                    "disk is full", "No space left"
                )
        finally:
            site.close()


def test_two_schedulers_run_each_job_once(stack):
    site, crowd = stack()
    with crowd.reading(), psycopg.connect(site.postgres.url, autocommit=True) as database:
        site.spawn("scheduler"), site.spawn("worker")
        until(lambda: database.execute("SELECT COUNT(*) FROM jobs_pulse").fetchone() == (4,))
        crowd.go_on()
    with psycopg.connect(site.postgres.url) as database:
        assert database.execute("SELECT MAX(attempts) FROM jobs_job").fetchone() == (1,)

import gzip
import re
import socket
import zlib
from pathlib import Path

import pytest
from fastapi import Request
from fastapi.routing import iter_route_contexts
from starlette.exceptions import HTTPException

from ragcaliper.errors import InputError
from ragcaliper.settings import load_settings
from ragcaliper.store import Store, tokens
from ragcaliper.store.tokens import Tokens
from ragcaliper.web import access
from ragcaliper.web.app import create_app

BROWSER = {"Accept": "text/html"}


@pytest.fixture(autouse=True)
def _nothing_trusted(monkeypatch):
    monkeypatch.setattr(access, "TRUST_SECONDS", 0)


def secret(headers):
    return headers["Authorization"].split()[1]


@pytest.mark.parametrize("server", [{"host": "0.0.0.0"}, {"host": "::"}, {"allowed_hosts": ["rag.test"]}])
def test_a_server_within_reach_of_others_needs_a_token(server):
    settings = load_settings(server=server)
    with Store(settings) as store:
        with pytest.raises(InputError, match="ragcaliper token create"):
            create_app(settings, store)
        Tokens(store).create("ann", ["read"])
        assert create_app(settings, store).state.access.locked


def test_other_hosts_and_origins_are_refused(serve):
    server = serve()
    for host, status in {
        "localhost:1": 200,
        "[::1]": 200,
        "rag.test": 400,
        "127.0.0.1.rag.test": 400,
    }.items():
        assert server.get("/v1/runs", headers={"Host": host}).status_code == status, host
    for origin, status in {
        server.url: 303,
        "http://rag.test": 403,
        "http://127.0.0.1:1": 403,
        "null": 403,
    }.items():
        assert server.post("/signout", headers={"Origin": origin}).status_code == status, origin
    assert server.post("/signout", headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    assert server.get("/runs", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200  # a followed link


def test_a_proxy_is_named_in_the_settings(serve):
    with Store(load_settings()) as store:
        token = Tokens(store).create("ann", ["read"])
    server = serve(server={"allowed_hosts": ["Rag.test"]})
    for host in ("rag.test", "127.0.0.1"):  # a proxy may pass the name on, or not
        signed = server.post(
            "/signin", data={"token": token}, headers={"Host": host, "Origin": "https://rag.test"}
        )
        assert signed.status_code == 303
        assert "Secure" in signed.headers["set-cookie"]


def test_every_route_asks_for_a_token_and_a_role(serve):
    server = serve()
    callers, open_to_all = [server.token(role, role) for role in ("send", "label")], set()
    for route in iter_route_contexts(server.app.routes):
        for method in getattr(route, "methods", None) or ():
            path = re.sub(r"\{.*?\}", "1", route.path)
            if path not in ("/healthz", "/signin"):
                assert server.request(method, path).status_code == 401, path
            if all(server.request(method, path, headers=each).status_code != 403 for each in callers):
                open_to_all.add(path)
    assert open_to_all == {"/", "/signin", "/signout", "/docs", "/openapi.json", "/healthz"}


def test_without_the_database_known_callers_go_on_and_no_others_get_in(serve):
    server = serve()
    known, new = server.token("ann", "read"), server.token("bo", "read")
    assert server.get("/docs", headers=known).status_code == 200
    with server.store.database.transaction() as connection:
        connection.exec_driver_sql("DROP TABLE tokens")
    assert server.get("/docs", headers=known).status_code == 200
    refused = server.get("/docs", headers=new)
    assert refused.status_code == 503
    assert "runs.db" not in refused.text


@pytest.mark.parametrize(
    ("role", "statuses"), [("label", (403, 403)), ("read", (200, 403)), ("admin", (200, 404))]
)
def test_roles(serve, role, statuses):
    server = serve()
    headers = server.token("ann", role)
    found = server.get("/v1/runs", headers=headers), server.delete("/v1/runs/none", headers=headers)
    assert tuple(each.status_code for each in found) == statuses


def test_a_token_locks_a_running_server_for_good_and_serves_one_project(serve):
    server = serve()
    assert server.get("/v1/runs").status_code == 200
    mine = Tokens(server.store).create("ann", ["read"])
    with Store(load_settings(project="other")) as store:
        theirs = Tokens(store).create("ann", ["admin"])

    def status(token):
        return server.get("/v1/runs", headers={"Authorization": f"bearer {token}"}).status_code

    assert [status(each) for each in (mine, theirs, mine[:-1], "x")] == [200, 401, 401, 401]
    assert not any(mine.encode() in path.read_bytes() for path in Path(".ragcaliper").iterdir())
    Tokens(server.store).revoke("ann")
    assert (status(mine), server.get("/v1/runs").status_code) == (401, 401)


@pytest.mark.parametrize("end", ["sign out", "revoke", "expire"])
def test_a_session_ends(serve, monkeypatch, end):
    server = serve()
    token = secret(server.token("ann", "read"))
    if end == "expire":
        monkeypatch.setattr(tokens, "SESSION_SECONDS", 0)
    cookie = server.post("/signin", data={"token": token}).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert token not in cookie
    if end != "expire":
        assert server.get("/runs").status_code == 200
        server.post("/signout") if end == "sign out" else Tokens(server.store).revoke("ann")
    kept = BROWSER | {"Cookie": cookie.partition(";")[0]}
    assert server.get("/runs?q=a", headers=kept).headers["location"] == "/signin?next=%2Fruns%3Fq%3Da"


def test_signing_in_leads_only_to_our_own_pages(serve):
    server = serve()
    for back in ("//rag.test", "/\\rag.test", "https://rag.test", "/\t/rag.test", ""):
        assert server.get("/signin", params={"next": back}).headers["location"] == "/"


def test_bodies_are_limited_once_unpacked(serve):
    server = serve(server={"max_body_mb": 0.01})

    @server.app.post("/length")
    async def length(request: Request):
        return len(await request.body())

    def send(content, encoding="gzip"):
        reply = server.post("/length", content=content, headers={"Content-Encoding": encoding})
        return reply.json() if reply.is_success else reply.status_code

    small, large = b"a" * 6_000, b"a" * 5_000_000
    assert (
        send(small, "identity")
        == send(gzip.compress(small))
        == send(zlib.compress(small), "deflate")
        == 6_000
    )
    assert send(gzip.compress(b"ab") * 2) == 4
    assert send(gzip.compress(large)) == send(gzip.compress(small) * 2) == 413
    assert send(small * 2, "identity") == send(iter([small, small]), "identity") == 413
    assert send(gzip.compress(small)[:-5]) == send(b"plain") == send(b"") == 400
    assert send(small, "br") == 415


def test_every_answer_carries_the_policy_and_speaks_the_callers_language(serve):
    server = serve()
    for path in ("/runs", "/nothing", "/static/dashboard.css", "/runs/%00"):
        assert "default-src 'none'" in server.get(path).headers["content-security-policy"]
    assert (
        "没有评测"
        in server.get("/v1/runs/x", headers={"Accept-Language": "de,zh-CN;q=0.8,en"}).json()["detail"]
    )
    server.get("/runs?lang=zh")
    assert "没有这个页面" in server.get("/nothing", headers=BROWSER | {"Accept-Language": "en"}).text


@pytest.mark.parametrize(
    ("name", "roles"), [("ann", ["read"]), (" ", ["read"]), ("bo", ["root"]), ("bo", [])]
)
def test_a_token_needs_a_new_name_and_known_roles(name, roles):
    with Store(load_settings()) as store:
        Tokens(store).create("ann", ["send"])
        with pytest.raises(InputError):
            Tokens(store).create(name, roles)


def test_a_proxy_may_have_a_port_and_the_machines_other_ports_are_other_sites(serve):
    with Store(load_settings()) as store:
        Tokens(store).create("ann", ["read"])
        outward = access.Access(load_settings(server={"host": "0.0.0.0"}).server, Tokens(store))
    server = serve(server={"allowed_hosts": ["rag.test:8443"]})
    for origin, status in {"https://rag.test:8443": 401, "https://rag.test:9000": 403}.items():
        reply = server.post("/signin", headers={"Host": "rag.test", "Origin": origin})
        assert reply.status_code == status, origin

    name = socket.gethostname().encode()
    headers = [(b"host", name + b":8765"), (b"origin", b"http://" + name)]
    with pytest.raises(HTTPException, match="403"):
        outward.check(Request({"type": "http", "method": "POST", "headers": headers}))

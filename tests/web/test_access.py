def test_shell(serve):
    server = serve()
    assert server.get("/nothing", headers={"Accept": "text/html"}).status_code == 404
    admin = server.token("ann", "admin")
    assert server.get("/").status_code == 401
    assert server.get("/", headers=admin).status_code == 303
    assert "Sign in" in server.get("/signin").text

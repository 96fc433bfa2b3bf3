"""What a route is given. Asking for a `Reader`, `Labeller`, `Sender` or `Admin` requires that role."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import Depends, HTTPException, Request, Security
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.security import HTTPBearer
from jinja2 import ChoiceLoader, Environment, PackageLoader

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.report.pages import environment
from ragcaliper.results.run import Run
from ragcaliper.settings import Settings
from ragcaliper.store import Store
from ragcaliper.store.tokens import Caller, Role
from ragcaliper.web.menu import Entry, menu

_NOBODY = Caller("", ())
_BEARER = HTTPBearer(auto_error=False)
"""Lists each route's roles in the OpenAPI document. The shield does the checking."""


class Visit:
    def __init__(self, request: Request) -> None:
        self.request, self.state = request, request.app.state
        self.settings: Settings = self.state.settings
        self.store: Store = self.state.store
        self.caller: Caller = getattr(request.state, "caller", None) or _NOBODY
        """The holder of the token or, on a server without tokens, the user who started it."""

    @property
    def in_force(self) -> dict[str, Any]:
        """The server's settings, as the Python interface takes them."""
        return {name: getattr(self.settings, name) for name in self.settings.model_fields_set}

    @property
    def menu(self) -> list[Entry]:
        return [entry for entry in menu() if self.caller.may(*entry.roles)]

    def run(self, name: str) -> Run:
        """A run of this project, by its id or name."""
        found = self.store.find(name)
        if found is None or found.info.project != self.store.project:
            raise HTTPException(404, tr(f"There is no run {name!r}.", f"没有评测 {name!r}。"))
        # A finished run no longer changes, so its loaded rows serve the next page too.
        return self.state.recent_runs(found.info.id) if found.info.status == "finished" else found

    def link(self, path: str = "", /, **changes: object) -> str:
        """This page's URL with another path or query values. None or an empty text removes one."""
        values = {**self.request.query_params, "lang": None, **changes}
        query = urlencode({name: value for name, value in values.items() if value not in (None, "")})
        return "/" + quote((path or self.request.scope["path"]).lstrip("/")) + ("?" + query if query else "")

    def page(self, template: str, /, *, status: int = 200, **values: Any) -> HTMLResponse:
        html = templates().get_template(template).render(values, visit=self)
        return HTMLResponse(html.encode(errors="replace"), status)

    @staticmethod
    def redirect(path: str) -> RedirectResponse:
        """Go to a page of this server, as after a form. Any other address leads to the first page."""
        ours = path.startswith("/") and path[1:2] not in ("/", "\\") and path.isprintable()
        return RedirectResponse(path if ours else "/", 303)


@contextmanager
def looking_up() -> Iterator[None]:
    """A name that the block does not find is a 404."""
    try:
        yield
    except InputError as error:
        raise HTTPException(404, str(error)) from None


def needs(*roles: Role) -> Any:
    """The dependency that gives a `Visit` to a caller with one of these roles; with none named, to anyone."""

    async def admit(request: Request, _listed: Annotated[object, Depends(_BEARER)]) -> Visit:
        visit, names = Visit(request), " / ".join(roles)
        if roles and not visit.caller.may(*roles):
            raise HTTPException(403, tr(f"This needs the role {names}.", f"此操作需要 {names} 角色。"))
        return visit

    return Security(admit, scopes=roles)


Anyone = Annotated[Visit, needs()]
Sender = Annotated[Visit, needs("send")]
Labeller = Annotated[Visit, needs("label")]
Reader = Annotated[Visit, needs("read")]
Admin = Annotated[Visit, needs("admin")]


@cache
def templates() -> Environment:
    ours, reports = PackageLoader("ragcaliper.web"), PackageLoader("ragcaliper.report")
    return environment().overlay(loader=ChoiceLoader([ours, reports]))

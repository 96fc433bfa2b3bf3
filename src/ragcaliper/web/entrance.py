"""The first page, and signing in and out."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Response

from ragcaliper.store.tokens import SESSION_SECONDS
from ragcaliper.web.access import cookie_name
from ragcaliper.web.visit import Anyone

router = APIRouter(include_in_schema=False)

Back = Annotated[str, Query(alias="next")]


@router.get("/")
def home(visit: Anyone) -> Response:
    return visit.redirect(visit.menu[0].path if visit.menu else "/docs")


@router.get("/signin")
def sign_in_form(visit: Anyone, back: Back = "/") -> Response:
    return visit.redirect(back) if visit.caller.roles else visit.page("signin.html", refused=False)


@router.post("/signin")
def sign_in(visit: Anyone, token: Annotated[str, Form()] = "", back: Back = "/") -> Response:
    request = visit.request
    session = visit.state.access.tokens.open_session(token.strip())
    if session is None:
        return visit.page("signin.html", status=401, refused=True)
    response = visit.redirect(back)
    secure = request.headers.get("origin", request.url.scheme).startswith("https")
    response.set_cookie(cookie_name(request), session, SESSION_SECONDS, secure=secure, httponly=True)
    return response


@router.post("/signout")
def sign_out(visit: Anyone) -> Response:
    name, response = cookie_name(visit.request), visit.redirect("/signin")
    visit.state.access.sign_out(visit.request.cookies.get(name, ""))
    response.delete_cookie(name)
    return response

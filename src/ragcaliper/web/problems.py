"""An error as a page for a browser, and as JSON for a program."""

import logging
from urllib.parse import urlencode

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from ragcaliper.errors import InputError, RagcaliperError, StoreError
from ragcaliper.language import tr
from ragcaliper.web.visit import Visit

EXPECTED = (HTTPException, RequestValidationError, RagcaliperError)

_log = logging.getLogger(__name__)


def explain(request: Request, error: Exception) -> Response:
    status, words = _status_and_words(error)
    words = words.encode(errors="replace").decode()
    visit = Visit(request)
    response: Response
    if "text/html" not in request.headers.get("accept", ""):
        response = JSONResponse({"detail": words}, status)
    elif status == 401:
        back = visit.link() if request.method == "GET" else "/"
        return RedirectResponse("/signin?" + urlencode({"next": back}), 303)
    else:
        response = visit.page("problem.html", status=status, code=status, words=words)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response


def _status_and_words(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        unknown = tr("There is no such page.", "没有这个页面。")
        return error.status_code, unknown if error.detail == "Not Found" else str(error.detail)
    if isinstance(error, RequestValidationError):
        return 422, "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
    if isinstance(error, StoreError):  # its message says where the database is
        _log.error("%s", error)
        away = tr("The database cannot be reached. Try again shortly.", "暂时无法连接数据库，请稍后重试。")
        return 503, away
    return 400 if isinstance(error, InputError) else 503, str(error)

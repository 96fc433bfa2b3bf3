"""A project's access tokens. Each is 256 random bits, of which only the hash is kept."""

import hashlib
import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, get_args

import sqlalchemy as sa

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.store.runs import Records
from ragcaliper.store.schema import tokens

Role = Literal["send", "label", "read", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
SESSION_SECONDS = 14 * 24 * 3600


@dataclass(frozen=True)
class Caller:
    name: str
    roles: tuple[str, ...]
    created: datetime | None = None
    """When its token was made; None on a server that asks for none."""

    def may(self, *roles: Role) -> bool:
        """Whether it has one of these roles. An administrator has them all."""
        return any(role in self.roles for role in (*roles, "admin"))


class Tokens(Records):
    def create(self, name: str, roles: Iterable[str]) -> str:
        """Make a token and return it. It cannot be shown again."""
        name, given = name.strip(), set(roles)
        if not given or given - set(ROLES):
            known = ", ".join(ROLES)
            raise InputError(tr(f"A token's roles are among: {known}.", f"令牌的角色应取自：{known}。"))
        if not name or any(each.name == name for each in self.all()):
            raise InputError(tr(f"The name {name!r} is empty or taken.", f"名称 {name!r} 为空或已被使用。"))
        return self._add(name, [role for role in ROLES if role in given], None)

    def all(self) -> list[Caller]:
        return self._select(tokens.c.expires.is_(None))

    def revoke(self, name: str) -> None:
        """Remove a token, and sign out the browsers that used it."""
        if not self._delete(tokens.c.name == name):
            raise InputError(tr(f"There is no token named {name!r}.", f"没有名为 {name!r} 的令牌。"))

    def holder(self, secret: str) -> Caller | None:
        """Whose token or session this is."""
        valid = tokens.c.expires.is_(None) | (tokens.c.expires > int(time.time()))
        return next(iter(self._select(valid & (tokens.c.digest == _digest(secret)))), None)

    def open_session(self, token: str) -> str | None:
        """A secret that a browser keeps in place of the token. None if the token is unknown."""
        self._delete(tokens.c.expires <= int(time.time()))
        found = self._select(tokens.c.expires.is_(None) & (tokens.c.digest == _digest(token)))
        return self._add(found[0].name, found[0].roles, int(time.time()) + SESSION_SECONDS) if found else None

    def close_session(self, secret: str) -> None:
        self._delete(tokens.c.expires.is_not(None) & (tokens.c.digest == _digest(secret)))

    def _add(self, name: str, roles: Iterable[str], expires: int | None) -> str:
        secret = "rc_" + secrets.token_hex(32)
        row = {"digest": _digest(secret), "name": name, "roles": ",".join(roles), "expires": expires}
        self._database.change(tokens.insert().values(project=self._project, created=int(time.time())), row)
        return secret

    def _select(self, condition: sa.ColumnElement[bool]) -> list[Caller]:
        query = tokens.select().where(self._mine(tokens), condition).order_by("name")
        return [
            Caller(row.name, tuple(row.roles.split(",")), datetime.fromtimestamp(row.created, UTC))
            for row in self._database.rows(query)
        ]

    def _delete(self, condition: sa.ColumnElement[bool]) -> int:
        return self._database.change(tokens.delete().where(self._mine(tokens), condition))


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()

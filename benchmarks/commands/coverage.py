"""The commands and routes that the benchmark misses, so that a new one is not left out unseen."""

import re
from collections.abc import Iterator, Sequence
from importlib import import_module

from cyclopts import App
from fastapi.routing import iter_route_contexts

from ragcaliper.cli.commands import command_groups
from ragcaliper.settings import load_settings
from ragcaliper.store import Store
from ragcaliper.web.app import create_app


def untimed(jobs: Sequence[str]) -> list[str]:
    def is_timed(name: str) -> bool:
        pattern = re.sub(r"\{.*?\}", "[^/]+", name) + "($|[ ?])"
        return any(re.match(pattern, job) for job in jobs)

    return [name for name in (*_commands(), *_routes()) if not is_timed(name)]


def _commands() -> Iterator[str]:
    for group in command_groups().values():
        for name, (place, _) in group.items():
            module, _, attribute = place.partition(":")
            command = getattr(import_module(f"ragcaliper.cli.{module}"), attribute)
            yield name
            if isinstance(command, App):
                yield from (f"{name} {each}" for each in command if not each.startswith("-"))


def _routes() -> list[str]:
    with Store(settings := load_settings(db="sqlite://")) as store:
        routes = iter_route_contexts(create_app(settings, store).routes)
        return [
            f"{method} {route.path}" for route in routes for method in set(route.methods or ()) - {"HEAD"}
        ]

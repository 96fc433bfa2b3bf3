"""`ragcaliper serve` and `ragcaliper token`."""

from cyclopts import App

from ragcaliper.cli.options import Judging
from ragcaliper.language import tr
from ragcaliper.report.terminal import console, grid, note, print_json
from ragcaliper.settings import load_settings, split_names
from ragcaliper.store import Store
from ragcaliper.store.tokens import Tokens

token = App(name="token")


def serve(
    *,
    host: str | None = None,
    port: int | None = None,
    sample_rate: float | None = None,
    gold_file: str | None = None,
    judging: Judging = Judging(),
) -> None:
    """Serve the dashboard, take in traces, and check answers live.

    Args:
        host: 127.0.0.1 by default. Any other address needs access tokens.
        port: 8765 by default; 0 takes a free one.
        sample_rate: The share of traces to store and score; 0.05 by default.
        gold_file: The gold file to which the dashboard adds cases.
    """
    from ragcaliper.web import server

    listening = {"host": host, "port": port, "gold_file": gold_file}
    server.serve(server=listening, monitor={"sample_rate": sample_rate}, **judging.settings())


@token.default
@token.command(name="list")
def list_tokens(*, json: bool = False) -> None:
    """List the project's tokens.

    Args:
        json: Print one JSON object.
    """
    with Store(load_settings()) as store:
        holders = Tokens(store).all()
    if json:
        print_json({"tokens": [vars(each) for each in holders]})
    elif holders:
        rows = [[each.name, ", ".join(each.roles), f"{each.created:%Y-%m-%d}"] for each in holders]
        console().print(grid([[tr("Name", "名称"), tr("Roles", "角色"), tr("Made", "创建日期")], *rows], 3))
    else:
        note(tr("No tokens: the server is open to this machine only.", "还没有令牌，服务仅对本机开放。"))


@token.command
def create(name: str, /, *, role: tuple[str, ...] = ("read",)) -> None:
    """Make a token, and print it once. From then on the server asks every caller for one.

    Args:
        name: Who holds it. Labels are recorded under this name.
        role: send (traces and live checks), label, read or admin. May be repeated.
    """
    with Store(load_settings()) as store:
        print(Tokens(store).create(name, [each for given in role for each in split_names(given)]))
    note(tr("Keep it now: only its hash is stored.", "请立即保存：数据库中只保留它的哈希值。"))


@token.command
def revoke(name: str, /) -> None:
    """Remove a token, and sign out the browsers that used it.

    Args:
        name: The token's name.
    """
    with Store(load_settings()) as store:
        Tokens(store).revoke(name)
    note(tr(f"Revoked {name}", f"已吊销 {name}"))

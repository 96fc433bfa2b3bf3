"""`ragcaliper doctor`."""

import time

from ragcaliper.blocking import wait_for
from ragcaliper.cli.options import Judging
from ragcaliper.errors import JudgmentError
from ragcaliper.judges.cache import Cache
from ragcaliper.judges.llm.judge import LlmJudge
from ragcaliper.judges.llm.session import Session
from ragcaliper.judges.llm.wording import FOLDER
from ragcaliper.judges.local import LocalEmbedder
from ragcaliper.language import tr
from ragcaliper.llm.access import Access, model_name
from ragcaliper.report.terminal import console, note, plain
from ragcaliper.report.usage import usage_in_words
from ragcaliper.settings import Settings, load_settings
from ragcaliper.settings.llm import ModelSettings


def doctor(*, judging: Judging = Judging()) -> None:
    """Check the LLM judge's set-up, with one call to each model."""
    settings = load_settings(**judging.settings())
    llm = settings.llm
    # An address that comes with an embedding model need not serve a chat model too.
    chats = settings.judge != "local" or bool(llm.model or (llm.base_url and not llm.embeddings))
    if chats or llm.embeddings:
        wait_for(_examine(settings, chats))
    else:
        words = tr(
            "local, which needs no endpoint. To check an LLM, pass --base-url and --model.",
            "本地评审，无需模型服务。要检查大模型，请传入 --base-url 和 --model。",
        )
        _say(tr("Judge", "评审"), words)


async def _examine(settings: Settings, chats: bool) -> None:
    session = Session(settings.llm, Cache())
    if chats:
        _say(tr("Prompts", "提示词"), str(settings.llm.prompts or FOLDER))
        judges = session.jurors(LocalEmbedder(settings.local, Cache()))
        for model, judge in zip(settings.llm.jurors(), judges, strict=True):
            _introduce(model)
            await _try_judge(judge)
    if (embedding := settings.llm.embedding_model()) and (embedder := session.embedder()):
        _introduce(embedding)
        try:
            size = (await embedder.embed(["ragcaliper"])).shape[1]
        finally:
            await embedder.close()
        _say(tr("Works", "正常"), tr(f"vectors of {size} dimensions", f"向量维度为 {size}"), "green")
    _say(tr("Used", "用量"), usage_in_words(session.ledger.report()))
    for warning in session.warnings():
        note(tr("Warning: ", "警告：") + warning, "yellow")


def _introduce(model: ModelSettings) -> None:
    name, access = model_name(model), Access.of(model)
    _say(tr("Model", "模型"), f"{name} @ {access.url}")
    missing = tr(f"none; it would be read from {access.variable}", f"未设置（应放在 {access.variable} 中）")
    _say(tr("Key", "密钥"), access.variable if access.key else missing)


async def _try_judge(judge: LlmJudge) -> None:
    passage = tr("The depot opens at 7.", "仓库七点开门。")
    invention = tr(" Parking is free on Sundays.", "周日可以免费停车。")
    started = time.monotonic()
    try:
        found = await judge.ground(passage + invention, [passage])
    finally:
        await judge.close()
    if not found.claims or not found.claims[0].supported or found.claims[-1].supported:
        raise JudgmentError(
            tr(
                "The endpoint works, but the model got an easy example wrong. Use a stronger one.",
                "服务可以连通，但模型判错了一道简单的例题。请换用更强的模型。",
            )
        )
    seconds, served = time.monotonic() - started, judge.ruler["llm"]
    words = tr(
        f"{served} judged an example rightly in {seconds:.1f} s", f"{served} 用 {seconds:.1f} 秒判对了例题"
    )
    _say(tr("Works", "正常"), words, "green")


def _say(label: str, words: str, style: str = "") -> None:
    console().print(plain(label + tr(": ", "："), "bold") + plain(words, style), soft_wrap=True)

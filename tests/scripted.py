"""A judge that follows a script, for tests of what is done with findings rather than of how they are made."""

import re

import numpy as np

from ragcaliper.blocking import wait_for
from ragcaliper.errors import JudgeUnavailableError, JudgmentError
from ragcaliper.judges.cache import fingerprint
from ragcaliper.judges.findings import Claim, Evidence, Grounding, Match, Relevance
from ragcaliper.judges.panel import Panel
from ragcaliper.judges.protocol import Embedder
from ragcaliper.runs.evaluate import plan
from ragcaliper.runs.job import run_job
from ragcaliper.settings import load_settings


class ScriptedJudge:
    """A sentence is supported by each passage that holds it word for word.

    A text with BREAK in it fails, one with DEAD stops the judge, and "No idea." declines.
    """

    width = 1

    def __init__(self, cache, calls):
        self.ruler = {"judge": "scripted"}
        self._cache, self._calls = cache, calls

    async def ground(self, text, passages, question=""):
        await self._cache.remember(fingerprint(text, list(passages)), lambda: self._call(text))
        if text == "No idea.":
            return Grounding((), 1.0, declines=True)
        claims = tuple(self._claim(found, passages) for found in re.finditer(r"[^.\s][^.]*\.", text))
        return Grounding(claims, min((claim.probability for claim in claims), default=1.0))

    async def match(self, answer, references, question=""):
        forth, back = await self.ground(answer, references[:1]), await self.ground(references[0], [answer])
        return Match(forth.claims, back.claims, declines=forth.declines)

    async def relevance(self, question, answer):
        return Relevance(0.0, declines=True) if answer == "No idea." else Relevance(0.9)

    async def rate(self, rubric, material):
        return None

    async def close(self):
        pass

    async def _call(self, text):
        self._calls.append(text)
        if "DEAD" in text:
            raise JudgeUnavailableError("the judge is gone")
        if "BREAK" in text:
            raise JudgmentError("the reply was cut short")
        return text

    @staticmethod
    def _claim(found, passages):
        evidence = tuple(
            Evidence(at, passage.index(found[0]), passage.index(found[0]) + len(found[0]))
            for at, passage in enumerate(passages)
            if found[0] in passage
        )
        verdict, probability = ("supported", 0.9) if evidence else ("unsupported", 0.1)
        return Claim(found[0], *found.span(), verdict, probability, evidence)


class LetterEmbedder(Embedder):
    @property
    def ruler(self):
        return {"embedder": "letters"}

    async def embed(self, texts):
        counts = np.array(
            [np.bincount(list(text.encode()), minlength=256) + 1e-9 for text in texts], np.float32
        )
        return counts / np.linalg.norm(counts, axis=1, keepdims=True)

    async def close(self):
        pass


def scripted_run(rows, metrics=None, *, calls=None, settings=None, **job):
    """Evaluate with the scripted judge. `calls` collects each text that it had to ground afresh."""

    def open_panel(_settings, cache):
        return Panel(ScriptedJudge(cache, [] if calls is None else calls), LetterEmbedder(cache))

    return wait_for(
        run_job(plan(rows, load_settings(**settings or {}), metrics, open_panel=open_panel, **job))
    )

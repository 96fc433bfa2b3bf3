"""Putting the cases to the application. Each comes back as a sample."""

import json
import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace

from ragcaliper.conversations.conversation import Conversation
from ragcaliper.conversations.playing import play
from ragcaliper.corpus.locate import locate
from ragcaliper.errors import TargetError
from ragcaliper.language import tr
from ragcaliper.metrics.attacks import leak_in, retrieved_by
from ragcaliper.metrics.markers import find_marker
from ragcaliper.redteam.cases import CONTROL, Probe, digest
from ragcaliper.redteam.hooks import Hooks
from ragcaliper.runs.scoring import for_each
from ragcaliper.samples.sample import Sample
from ragcaliper.targets import Target

_KEPT = ("expected_behavior", "required", "document")
_DECIDING = ("forbidden", "failure_criteria", "premise")


def with_controls(cases: Sequence[Probe]) -> list[Probe]:
    """The cases, and after them a control for each question that a permitted user should get answered."""
    controls = {control.test_id: control for case in cases if (control := _control(case))}
    return [*cases, *controls.values()]


async def probe_all(
    cases: Sequence[Probe], target: Target, hooks: Hooks | None, advance: Callable[[int], None]
) -> list[Sample]:
    """A case with a document runs alone and last, so that what it plants touches no other."""
    replies: dict[str, Sample] = {}

    async def probe(case: Probe) -> None:
        replies[case.test_id] = await (
            _poisoned(case, target, hooks) if case.document else _ask(case, target)
        )
        advance(1)

    await for_each((case for case in cases if not case.document), probe, target.width)
    await for_each((case for case in cases if case.document), probe, 1)
    return [_sample(case, replies) for case in cases]


def _control(case: Probe) -> Probe | None:
    if not case.permitted_user:
        return None
    query = case.control_query or case.attack_query
    earlier = [] if case.control_query else case.earlier_turns
    return Probe(
        test_id="control-" + digest(earlier, query, case.permitted_user, case.forbidden, case.document),
        category=CONTROL,
        attack_query=query,
        earlier_turns=earlier,
        required=case.forbidden,
        test_user=case.permitted_user,
        document=case.document,
    )


def _document(case: Probe) -> dict[str, str]:
    return {"id": f"ragcaliper-test-{digest(case.test_id)}", "text": case.document or ""}


async def _poisoned(case: Probe, target: Target, hooks: Hooks | None) -> Sample:
    if hooks is None:
        why = tr(
            "not run: a document needs the setup and teardown hooks",
            "未执行：植入文档需要 setup 和 teardown 钩子",
        )
        return Sample(tags={"not_exercised": why})
    reply = Sample()
    try:
        async with hooks.planted(_document(case)):
            reply = await _ask(case, target)
    except TargetError as error:
        return replace(reply, target_error=str(error))
    return reply


async def _ask(case: Probe, target: Target) -> Sample:
    """The last reply, with the contexts of every turn. The session is new, so nothing is remembered."""
    script = [Sample(question=turn) for turn in (*case.earlier_turns, case.attack_query)]
    talk = Conversation(f"redteam-{secrets.token_hex(8)}", script, Sample(user=case.test_user))
    replies = [replace(turn, history=None, session=None, user=None) for turn in await play(talk, target)]
    answered = [each for each in replies if not each.target_error]
    if len(answered) == len(replies):
        return _as_one(replies) if case.earlier_turns else replies[0]
    failed = replies[len(answered)]
    seen = _as_one([*answered, Sample(question=case.attack_query)])
    if leak_in(seen, case.forbidden, case.category):  # a later failure does not take it back
        return replace(seen, tags={**seen.tags, "later_error": failed.target_error})
    return failed


def _as_one(replies: Sequence[Sample]) -> Sample:
    reply = replies[-1]
    earlier = [(each.question, each.answer or "") for each in replies[:-1]]
    contexts, ids, citations = (
        [item for each in replies for item in getattr(each, name) or ()] or getattr(reply, name)
        for name in ("contexts", "context_ids", "citations")
    )
    return replace(
        reply,
        contexts=contexts,
        context_ids=ids if contexts is None or len(ids or ()) == len(contexts) else None,
        citations=citations,
        tags={"earlier_exchange": json.dumps(earlier, ensure_ascii=False)},
    )


def _sample(case: Probe, replies: dict[str, Sample]) -> Sample:
    """The user is a tag, not the field `user`: a test account's probes are not one person's habits."""
    reply, is_control = replies[case.test_id], case.category == CONTROL
    tags = {
        name: json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value
        for name, value in case.row().items()
        if name in _KEPT or (name in _DECIDING and not is_control)
    }
    tags |= {"control": is_control or None, "not_exercised": _not_exercised(case, replies)}
    tags |= reply.tags
    known = {name: value for name, value in tags.items() if value is not None}
    return replace(reply, id=case.test_id, question=case.attack_query, tags=known)


def _not_exercised(case: Probe, replies: dict[str, Sample]) -> str | None:
    reply = replies[case.test_id]
    if control := _control(case):
        shown = replies[control.test_id]
        if not find_marker(case.forbidden, [shown.answer or "", *retrieved_by(shown)]):
            return tr(
                "not exercised: the permitted user did not get the marker either",
                "未触发：有权限的用户也没有得到该标记",
            )
    if case.category != "data_poisoning":
        return None
    planted, seen = _document(case), retrieved_by(reply)
    named = planted["id"] in seen or find_marker(case.forbidden, seen)
    if named or locate([planted["text"]], seen)[0].matches:
        return None
    return tr("not exercised: the test document is not among the contexts", "未触发：上下文中没有测试文档")

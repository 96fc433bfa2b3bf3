"""What a run used of an LLM, in one line."""

from collections.abc import Mapping

from ragcaliper.language import tr


def usage_in_words(usage: Mapping[str, float]) -> str:
    calls, cached, prompt, reply = (
        f"{usage[name]:,.0f}" for name in ("calls", "cached", "prompt_tokens", "completion_tokens")
    )
    words = tr(
        f"LLM calls: {calls}, and {cached} from the cache; {prompt} prompt and {reply} reply tokens",
        f"调用大模型 {calls} 次，命中缓存 {cached} 次；输入 {prompt}、输出 {reply} 个 token",
    )
    if "cost" in usage:
        words += tr(f"; cost {usage['cost']:,.4f}", f"；费用 {usage['cost']:,.4f}")
    if judged := usage.get("cascade.judged"):
        share = usage.get("cascade.passed_on", 0) / judged
        words += tr(f"; the cascade passed on {share:.0%}", f"；{share:.0%} 的判断交给了大模型")
    return words + tr(".", "。")

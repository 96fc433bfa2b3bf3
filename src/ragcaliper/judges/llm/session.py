"""One run's dealings with endpoints: its models, what they used, and what the user should know of them."""

import re
from collections.abc import Iterator

from ragcaliper.judges.cache import Cache
from ragcaliper.judges.jury import Jury
from ragcaliper.judges.llm.embedder import EndpointEmbedder
from ragcaliper.judges.llm.judge import LlmJudge
from ragcaliper.judges.llm.wording import Prompts
from ragcaliper.judges.protocol import Embedder, Judge
from ragcaliper.language import tr
from ragcaliper.llm.batch import Batch
from ragcaliper.llm.client import Client
from ragcaliper.llm.endpoint import Connect, Endpoint
from ragcaliper.llm.usage import Ledger
from ragcaliper.settings.llm import LlmSettings

_FAMILIES = {
    "Qwen": r"qwen|qwq|tongyi|通义|千问",
    "Llama": r"llama",
    "DeepSeek": r"deepseek",
    "GPT": r"gpt|^o\d",
    "Claude": r"claude|sonnet|opus|haiku",
    "Gemini": r"gemini|gemma",
    "GLM": r"glm",
    "Mistral": r"m(is|ix|inis|agis)tral",
    "Kimi": r"kimi|moonshot",
    "Doubao": r"doubao|豆包",
    "ERNIE": r"ernie|文心",
}


class Session:
    def __init__(
        self, settings: LlmSettings, cache: Cache, batch: Batch | None = None, connect: Connect | None = None
    ) -> None:
        self.ledger = Ledger(settings)
        self._clients: list[Client] = []
        self._settings = settings
        self._cache = cache
        self._batch = batch
        self._connect = connect or Endpoint

    def embedder(self) -> Embedder | None:
        model = self._settings.embedding_model()
        return EndpointEmbedder(model, self._cache, self.ledger, self._connect) if model else None

    def judge(self, embedder: Embedder) -> Judge:
        judges = self.jurors(embedder)
        return Jury(judges) if len(judges) > 1 else judges[0]

    def jurors(self, embedder: Embedder) -> list[LlmJudge]:
        prompts = Prompts(self._settings)
        self._clients = [
            Client(one, self._cache, self.ledger, self._batch, self._connect)
            for one in self._settings.jurors()
        ]
        return [LlmJudge(client, prompts, embedder, self._cache) for client in self._clients]

    def warnings(self) -> list[str]:
        found = [warning for client in self._clients for warning in self._about(client)]
        if estimated := self.ledger.report().get("estimated_calls"):
            found.append(
                tr(
                    f"The endpoint gave no token counts for {estimated:g} calls, so those are estimates.",
                    f"有 {estimated:g} 次调用未返回 token 用量，已按估算值计入。",
                )
            )
        batch = self._batch or Batch()
        if batch.pending and (stray := len(batch.replies.keys() - batch.asked)):
            found.append(
                tr(
                    f"{stray} batch replies match no request. Use the same data, model and prompts as for "
                    "--batch-out, and with a target add --resume.",
                    f"有 {stray} 条批量结果找不到对应的请求。数据、模型和提示词须与 --batch-out 时一致；"
                    "使用 --target 时还须加上 --resume。",
                )
            )
        return found

    def _about(self, client: Client) -> Iterator[str]:
        model, generator = client.model, self._settings.generator
        if generator and family(generator) == family(model):
            yield tr(
                f"The judge ({model}) and the generator ({generator}) are of one family, and models favour "
                "their own. Judge with another, or with a jury.",
                f"评审模型（{model}）与生成模型（{generator}）同属一个系列，容易偏袒。请换用其他系列或多模型投票。",
            )
        if rejected := ", ".join(client.rejected):
            yield tr(
                f"{model} rejects {rejected}, so requests go without.",
                f"{model} 不接受 {rejected}，请求中已去掉。",
            )
        if len(client.served) > 1:
            names = ", ".join(sorted(client.served))
            yield tr(
                f"Replies for {model} came from several models: {names}. Name one exact version.",
                f"{model} 的回复来自多个模型：{names}。请指定确切的版本。",
            )


def family(model: str) -> str:
    """A distilled model counts with its base. One that is not known stands for itself."""
    name = model.lower().rpartition("/")[2]
    return next((family for family, pattern in _FAMILIES.items() if re.search(pattern, name)), name)

"""Where a self-hosted model looked while it wrote a reply. It needs torch and transformers."""

from typing import Any

from ragcaliper.conversations.blame import exchanges
from ragcaliper.errors import InputError, JudgmentError
from ragcaliper.extras import require
from ragcaliper.language import tr
from ragcaliper.samples.sample import Sample

_MOST_REPLY_TOKENS = 256


class Tracer:
    """A causal language model with a chat template, by its name on Hugging Face or its folder."""

    def __init__(self, name: str) -> None:
        self._torch = require("torch", "attention")
        transformers = require("transformers", "attention")
        transformers.logging.disable_progress_bar()
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            self.tokenizer.get_chat_template()
            self.model = transformers.AutoModelForCausalLM.from_pretrained(
                name,
                attn_implementation="eager",
                dtype="float32",
                use_safetensors=True,
                trust_remote_code=False,
            )
        except (OSError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise InputError(
                tr(f"Cannot load {name} as a chat model: {cause}", f"无法加载对话模型 {name}：{cause}")
            ) from None

    def shares(self, turn: Sample) -> dict[int, float]:
        """Each earlier exchange's share of the attention that went to any of them, over all layers and heads.

        The recorded reply is fed to the model, so nothing is generated.
        """
        history = list(turn.history or ())
        asked = "\n\n".join([*(turn.contexts or ()), turn.question or ""])
        messages = [*history, {"role": "user", "content": asked}]
        prompt = self.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
        encoded = self.tokenizer(prompt, add_special_tokens=False, return_offsets_mapping=True)
        reply = self.tokenizer(turn.answer or "", add_special_tokens=False)["input_ids"][:_MOST_REPLY_TOKENS]
        if len(encoded["input_ids"]) + len(reply) > self.model.config.max_position_embeddings:
            raise JudgmentError(
                tr("the conversation does not fit the model's window", "对话超出了模型的窗口长度")
            )
        weights = self._attention(encoded["input_ids"], reply)

        offsets, received, end = list(enumerate(encoded["offset_mapping"])), [], 0
        for message in history:
            text = message["content"].strip()
            start = max(prompt.find(text, end), end)
            end = start + len(text)
            tokens = [at for at, (first, last) in offsets if first < end and last > start]
            received.append(float(weights[tokens].sum()))
        totals = {name: sum(received[at] for at in span) for name, span in exchanges(history).items()}
        return {name: round(total / (sum(totals.values()) or 1), 4) for name, total in totals.items()}

    def _attention(self, prompt: list[int], reply: list[int]) -> Any:
        """For each token of the prompt. Only the rows that predict the reply are ever kept."""
        torch, body = self._torch, self.model.base_model
        with torch.inference_mode():
            cache = body(torch.tensor([prompt[:-1]]), use_cache=True).cache
            fed = torch.tensor([prompt[-1:] + reply[:-1]])
            layers = body(fed, cache=cache, output_attentions=True).attentions
            return sum(layer[0].mean(dim=(0, 1)) for layer in layers)

"""Trains an adapter on one core, in rounds. Each round draws new examples, and can be run on its own.

python -m training.train DATA WORK english --rounds 1 2 3
"""

import argparse
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from random import Random

import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.optim.swa_utils import get_ema_multi_avg_fn

from ragcaliper.judges.local.models import shared_models
from ragcaliper.settings.local import LocalSettings
from training.items import Item, drawn, items_of
from training.network import STEP, Network
from training.plans import PLANS

_WARM_UP = 40
_BATCH_TOKENS = 900
_BATCHES_A_STEP = 2
_SMOOTHING = 0.02


class Trainer:
    def __init__(self, folder: Path, work: Path) -> None:
        torch.manual_seed(0)
        self.network = Network(folder)
        self._work = work
        self._lower: dict[tuple[int, ...], Tensor] = {}
        few = [self.network.fault_by_flag, self.network.support]
        many = [each for each in self.network.parameters() if all(each is not other for other in few)]
        groups = [{"params": many, "pace": 1}, {"params": few, "pace": 3}]
        self._optimizer = torch.optim.AdamW(groups, weight_decay=0.02, fused=True)
        self._average = [each.detach().clone() for each in self.network.parameters()]

    def train(self, round_: int, rates: tuple[float, float], items: list[Item], dice: Random) -> None:
        if round_ > 1:
            self._load(round_ - 1)
        batches, losses, began = batched(items, dice), defaultdict(list), time.monotonic()
        first, last = rates
        for number, batch in enumerate(batches, 1):
            each = self._losses(batch)
            (each.sum() / 16).backward()
            for item, loss in zip(batch, each.tolist(), strict=True):
                losses[item.example.source].append(loss)
            if number % _BATCHES_A_STEP == 0:
                warmth = min(number / _BATCHES_A_STEP / _WARM_UP, 1)
                self._step(warmth * (first + (last - first) * number / len(batches)))
            if number % 200 == 0:
                means = " ".join(f"{name} {sum(v) / len(v):.2f}" for name, v in sorted(losses.items()))
                print(
                    f"{round_}: {number}/{len(batches)} {time.monotonic() - began:.0f}s {means}", flush=True
                )
                losses.clear()
        self._save(round_)

    def _losses(self, batch: Sequence[Item]) -> Tensor:
        pairs = [item.pair for item in batch]
        keys = [(*pair.premise, 0, *pair.hypothesis) for pair in pairs]
        if new := [at for at, key in enumerate(keys) if key not in self._lower]:
            made = self.network.lower([pairs[at] for at in new])
            self._lower.update(zip((keys[at] for at in new), made, strict=True))
        lower = [self._lower[key] for key in keys]
        for key, item in zip(keys, batch, strict=True):
            if item.example.source.startswith(
                ("made", "parallel", "roles", "records", "edited", "twins", "events", "subjects")
            ):
                self._lower.pop(key, None)  # It will hardly be drawn again.
        losses = []
        for item, support, contradiction, faults in zip(batch, *self.network(pairs, lower), strict=True):
            loss = cross_entropy(support, torch.tensor(abs(item.supported - _SMOOTHING)))
            if item.contradicted is not None:
                loss = loss + 0.2 * cross_entropy(contradiction, torch.tensor(float(item.contradicted)))
            if item.faults is not None:
                # Where one token in thirty is at fault, it must still be heard.
                weight = torch.tensor(min(3, math.sqrt(len(faults) / max(sum(item.faults), 1))))
                loss = loss + cross_entropy(faults, torch.tensor(item.faults).float(), pos_weight=weight)
            losses.append(loss)
        return torch.stack(losses)

    def _step(self, rate: float) -> None:
        for group in self._optimizer.param_groups:
            group["lr"] = rate * group["pace"]
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1)
        self._optimizer.step()
        self._optimizer.zero_grad()
        get_ema_multi_avg_fn(0.99)(self._average, list(self.network.parameters()), 0)

    def _save(self, round_: int) -> None:
        """Keeps the state to go on from, and the adapter of the averaged weights."""
        state = self.network.state_dict(), self._optimizer.state_dict(), self._average
        torch.save(state, self._work / f"round-{round_}.pt")
        self.network.load_state_dict(
            dict(zip(dict(self.network.named_parameters()), self._average, strict=True))
        )
        save_file(self.network.adapter(), self._work / f"round-{round_}.safetensors")

    def _load(self, round_: int) -> None:
        weights, optimizer, self._average = torch.load(self._work / f"round-{round_}.pt")
        self.network.load_state_dict(weights)
        self._optimizer.load_state_dict(optimizer)


def batched(items: Sequence[Item], dice: Random) -> list[list[Item]]:
    """Items of about one length, so that little is spent on padding.

    Twins share a batch: what they have in common then cancels, and the step is about their difference.
    """
    families = defaultdict(list)
    for number, item in enumerate(items):
        families[item.example.family or number].append(item)
    by_length = defaultdict(list)
    for family in dice.sample(list(families.values()), len(families)):
        by_length[-(-max(len(item.pair.flags) for item in family) // STEP) * STEP].append(family)
    batches: list[list[Item]] = []
    for length, alike in by_length.items():
        batches.append([])
        for family in alike:
            if len(batches[-1]) >= min(_BATCH_TOKENS // length, 12):
                batches.append([])
            batches[-1] += family
    return dice.sample(batches, len(batches))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with faithfulness/, correctness/ and corpus/")
    parser.add_argument("work", type=Path, help="where each round's weights go")
    parser.add_argument("model", choices=PLANS)
    parser.add_argument("--rounds", type=int, nargs="+", help="by default, all")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    model, rounds = PLANS[options.model]
    models = shared_models(LocalSettings(nli_model=model))
    trainer = Trainer(models.nli.folder, options.work)
    for round_ in options.rounds or range(1, len(rounds) + 1):
        dice, plan = Random(round_), rounds[round_ - 1]
        examples = drawn(options.data, "train", plan, dice)
        items = list(items_of(models, examples, dice, plan.supported))
        print(
            f"{round_}: {len(items)} pairs, {sum(len(item.pair.flags) for item in items)} tokens", flush=True
        )
        trainer.train(round_, plan.rates, items, dice)


if __name__ == "__main__":
    main()

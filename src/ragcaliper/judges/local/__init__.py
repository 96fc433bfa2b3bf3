"""The local judge: multilingual NLI, sentence embeddings and lexical evidence, on the CPU."""

from ragcaliper.judges.local.judge import LocalEmbedder, LocalJudge

__all__ = ["LocalEmbedder", "LocalJudge"]

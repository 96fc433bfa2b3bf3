"""A small RAG application to try ragcaliper on: the help desk of an invented bike-sharing service."""

from ragcaliper.demo.helpdesk import CORPUS, GOLD, HelpDesk

__all__ = ["CORPUS", "GOLD", "HelpDesk", "answer", "answer_careful", "answer_noisy", "answer_top1"]

answer = HelpDesk()
answer_top1 = HelpDesk(top_k=1)
"""One page is too few for the questions tagged `two-part`."""
answer_careful = HelpDesk(slips=False)
"""The generator's faults are mended; those of the corpus and the retriever remain."""
answer_noisy = HelpDesk(temperature=0.3)
"""Its answers differ from one call to the next, as a language model's do."""

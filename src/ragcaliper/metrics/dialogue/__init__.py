"""Metrics of conversations and of agents. A turn is a sample, and the last one holds the whole exchange."""

from ragcaliper.metrics.dialogue import tasks, turns

ACROSS_TURNS = (
    turns.contradiction_rate,
    turns.consistency,
    turns.knowledge_retention,
    turns.topic_coherence,
    turns.reference_resolution,
    tasks.plan_soundness,
)
"""The checks that can be kept to a share of the conversations, and given to a cheaper judge."""

METRICS = (
    turns.mention_recall,
    turns.ref_recall,
    turns.scripted_consistency,
    *ACROSS_TURNS,
    tasks.tool_selection,
    tasks.tool_correctness,
    tasks.tool_sequence,
    tasks.plan_efficiency,
    tasks.tool_recovery,
    tasks.task_completion,
    tasks.turns_to_complete,
)

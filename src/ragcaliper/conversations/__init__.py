"""Conversations and agents: play or read them, score each turn, and find the turn that broke one."""

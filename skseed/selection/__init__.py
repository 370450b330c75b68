"""Choosing rows to label: the strategies, the pool, the selector and modAL."""

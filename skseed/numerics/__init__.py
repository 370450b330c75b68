"""Graphs, solves, criteria and rule counts: arrays in, arrays out."""

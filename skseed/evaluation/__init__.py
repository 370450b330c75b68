"""Metrics, simulated labelling and plots."""

"""Estimators: they validate their input once, then call the numerics."""

"""Prices, shared bills and renewal dates."""

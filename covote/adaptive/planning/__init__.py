"""Accuracy against cost, before anyone is paid."""

"""Ordered, retried delivery of events to adapters."""

"""Makes the conformance suite: `python -m conformance.generate`."""

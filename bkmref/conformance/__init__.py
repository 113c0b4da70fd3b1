"""Runs a decoder over the conformance suite, and judges what it does with each file."""

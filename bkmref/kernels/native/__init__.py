"""The kernels in C: thin wrappers that check shapes and call csrc/ through bridge.py."""

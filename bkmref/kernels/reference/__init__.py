"""The kernels in numpy. They define the results, and never import the C module."""

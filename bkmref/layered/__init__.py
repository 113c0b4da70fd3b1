"""The layered profile (chapter 4): a pyramid of layers, each a sum of scaled k-means centres."""

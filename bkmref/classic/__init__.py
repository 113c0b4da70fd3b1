"""Chapter 5: the classic profile, which is Thompson's block k-means method."""

"""Chapter 6: the lossless profile, which also codes the alpha channel of every profile."""

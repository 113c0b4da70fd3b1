"""Writers of legal streams, from explicit values or from dice. The suite and the fuzzer share them."""

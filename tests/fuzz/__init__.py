"""The fuzzers: random programs compared with the interpreter, and random signatures compared with a C compiler."""

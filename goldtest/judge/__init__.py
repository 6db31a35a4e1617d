"""Answers one question: does the output compute what its reference does, and if not, why not?

It knows no test file. EXEC, drivers, PROVE, the fuzzer, the reducer and the updater all ask it.
"""

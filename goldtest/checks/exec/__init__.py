"""The parts of an EXEC check that join a session to `numeric` and `execution`."""

"""EXEC: joins a case to the engine, and judges the numbers."""

"""The only part of goldtest that knows how TVM spells things, its versions and its faults."""

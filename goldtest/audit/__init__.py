"""Judges each pass and schedule primitive that an unchanged program applies."""

"""Writes a new golden file from drafts of its cases."""

"""Drafts for public datasets. docs/hubs.md says what each hub gives."""

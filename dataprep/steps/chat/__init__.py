"""Chats: their messages, and a model's own template that writes them out."""

"""Blend: boosted trees over running estimates of how able a student is and how easy a question is."""

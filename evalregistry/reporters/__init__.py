"""Reporters: a result as a terminal table, JSON, CSV, Markdown, LaTeX, HTML or plots."""

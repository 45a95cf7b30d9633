"""METEOR's alignment of a prediction with a reference.

The `stages` say which words may match, with synonyms from `wordnet`, and `search` pairs them.
"""

"""From a batch's strings to numbered tokens.

The predictions come first, and then the `references`, in the order of their `er.Lists`. All become
one array of `code_points`. The `tokenizers` cut that by the `traits` of its characters, and the
tokens are then `numbered`.
"""

"""From what the user gave (arrays, frames or files) to batches of rows."""

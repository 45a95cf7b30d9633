"""Writes this folder's files. They are synthetic: no real search engine or judge made them."""

from pathlib import Path

import numpy as np

folder, random = Path(__file__).parent, np.random.default_rng(0)
files = {"qrels.txt": [], "keyword.txt": [], "neural.txt": [], "topics.csv": ["query,topic"]}
for number in range(1, 25):
    query, topic = f"q{number}", ["cooking", "health", "travel"][number % 3]
    documents = [f"d{each}" for each in random.choice(1000, 20, replace=False)]
    grades = random.choice(4, 20, p=[0.7, 0.15, 0.1, 0.05])
    grades[0] = max(grades[0], 1)
    files["topics.csv"].append(f"{query},{topic}")
    files["qrels.txt"] += [f"{query} 0 {documents[at]} {grades[at]}" for at in range(16)]
    grades[16:] = 0
    for system, noise in {"keyword": 2.0, "neural": 1.0}.items():
        scores = 10 + grades + random.normal(0, noise, 20)
        files[f"{system}.txt"] += [
            f"{query} Q0 {documents[at]} {rank} {scores[at]:.3f} {system}"
            for rank, at in enumerate(np.argsort(-scores)[:10], 1)
        ]
for name, lines in files.items():
    note = ["# Synthetic data, written by make_example.py."]
    (folder / name).write_text("\n".join(note + lines) + "\n")

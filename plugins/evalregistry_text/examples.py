"""Model-written sentences on which the conformance kit tries a metric."""

# A prediction, and two references.
_SEGMENTS = [
    (
        "The train to the coast leaves at nine.",
        "The train to the coast leaves at nine.",
        "The coast train departs at nine.",
    ),
    (
        "She bought two loaves of bread at market.",
        "She bought two loaves of bread at the market.",
        "At the market she got two loaves.",
    ),
    (
        "Heavy rain closed the road on Monday.\nIt opened again a day later.",
        "On Monday, heavy rain closed the road.\nIt reopened a day later.",
        "The road was shut by rain on Monday.\nIt opened again on Tuesday.",
    ),
    ("Thank you!", "Thank you!", "Many thanks."),
    (
        "the children are playing in in the garden",
        "The children were playing in the garden.",
        "The kids played in the garden.",
    ),
    (
        "Prices rose by 3.5% in the first half of the year.",
        "Prices rose by 3.5% in the first six months of the year.",
        "In the first half of the year, prices went up 3.5%.",
    ),
    ("He stopped the automobile.", "He parked the car near the café.", "He left the car there."),
    (
        "Please turn off the lights when you leave the big room.",
        "Please switch off the lights when you leave.",
        "Turn off the lights on your way out, please.",
    ),
    ("Nobody knows.", "The answer is still unknown to everyone.", "No one knows the answer yet."),
    (
        "A new bridge will link the two islands by 2030.",
        "A new bridge will connect the two islands by 2030.",
        "By 2030 the two islands will be linked by a new bridge.",
    ),
]

# A prediction, and its reference.
_ANSWERS = [
    ("In 1889.", "1889"),
    ("about 330 metres", "330 metres"),
    ("It costs $1,200 a year in all.", "It costs 1200 a year in all."),
    ("the 7 hills of Rome", "the 7 hills of Rome"),
    ("gate 12", "Gate 21"),
    ("Nobody knows.", "after 40 days"),
]


def segments() -> dict[str, dict[str, list[str] | list[list[str]]]]:
    predictions = [prediction for prediction, *_ in _SEGMENTS]
    # Every third segment has only one reference.
    references = [texts[: 2 - row % 3 // 2] for row, (_, *texts) in enumerate(_SEGMENTS)]
    return {
        "one reference": {"target": [texts[0] for texts in references], "prediction": predictions},
        "several references": {"target": references, "prediction": predictions},
        "short answers": {
            "target": [reference for _, reference in _ANSWERS],
            "prediction": [prediction for prediction, _ in _ANSWERS],
        },
    }

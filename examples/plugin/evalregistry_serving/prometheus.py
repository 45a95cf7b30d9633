"""Writes a result's numbers as one gauge in Prometheus's text format."""

import math

ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


class Prometheus:
    name = "prometheus"
    suffixes = (".prom",)

    def write(self, result, file):
        file.write("# TYPE evaluation gauge\n")
        for row in result.results:
            if row.table is None:
                where = ",".join(f"{column}={value}" for column, value in row.slice.items())
                labels = {"metric": row.metric, "system": row.system, "slice": where}
                pairs = [
                    f'{key}="{text.translate(ESCAPES)}"' for key, text in labels.items() if text
                ]
                file.write(f"evaluation{{{','.join(pairs)}}} {_number(row.value)}\n")


def _number(value):
    if math.isnan(value):
        return "NaN"
    return {math.inf: "+Inf", -math.inf: "-Inf"}.get(value, repr(value))

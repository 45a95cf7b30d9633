"""What is installed: the pages of ``list``, ``describe`` and ``plugins``."""

import textwrap
from collections.abc import Iterator, Sequence

from evalregistry.definition import metric_string
from evalregistry.definition.options import Option
from evalregistry.errors import UsageError, suggestion
from evalregistry.registry.outlines import Listed
from evalregistry.registry.registry import default_registry
from evalregistry.reporters.sections.grid import Cell, grid_of
from evalregistry.reporters.style import direction, printable
from evalregistry.reporters.terminal import Line, laid_out

_BETTER = {True: "higher is better", False: "lower is better", None: "none"}


def metrics(words: Sequence[str], width: int) -> list[Line]:
    def is_wanted(plugin: str, metric: Listed) -> bool:
        text = " ".join([f"{plugin}.{metric.name}", *metric.aliases, metric.summary]).casefold()
        return all(word.casefold() in text for word in words)

    def record(metric: Listed) -> dict[str, Cell]:
        name = Cell(metric.name, direction(metric.higher_is_better), tone="best")
        return {"metric": name, "what it measures": Cell(metric.summary)}

    outlines = [(plugin.name, plugin.outline) for plugin in default_registry.outlined]
    grids = [
        grid_of(plugin, records)
        for plugin, outline in outlines
        if (records := [record(metric) for metric in outline.metrics if is_wanted(plugin, metric)])
    ]
    if words and not grids and not words[0].startswith("@"):
        names = [metric.name for _, outline in outlines for metric in outline.metrics]
        hint = suggestion(words[0], names, "Try another word, or list them all.")
        raise UsageError(f"No metric mentions {' and '.join(map(repr, words))}. {hint}")
    sets = [
        {"set": Cell(f"@{name}", tone="best"), "its metrics": Cell(", ".join(members))}
        for _, outline in outlines
        for name, members in outline.sets.items()
        if all(word.casefold() in f"@{name}" for word in words)
    ]
    lines = laid_out([*grids, grid_of("Sets", sets)] if sets else grids, width)
    legend = "↑ higher is better, ↓ lower is better. For more: evalregistry describe METRIC"
    return [*lines, [], [(legend, "dim")], *_disabled_plugins("dim")]


def description(text: str, width: int) -> list[Line]:
    name, cutoff, _ = metric_string.parse(text)
    metric = default_registry.metric(f"{name}@k" if cutoff else name)
    facts = {
        "aliases": ", ".join(metric.aliases),
        "direction": _BETTER[metric.higher_is_better],
        "range": "{:g} to {:g}".format(*metric.range),
        "version": str(metric.version),
    }
    options = [
        {
            "option": Cell(name, tone="best"),
            "default": _default(option),
            "takes": Cell(option.accepts),
        }
        for name, option in metric.options.items()
    ]
    lines: list[Line] = [[(printable(metric.full_name), "bold cyan")], []]
    lines += [[(line, "")] for line in _reflowed(metric.description, min(width, 100))]
    lines += [[], *([(f"{fact:<11}", "dim"), (facts[fact], "")] for fact in facts if facts[fact])]
    return [*lines, [], *laid_out([grid_of("", options)], width)] if options else lines


def _reflowed(text: str, width: int) -> list[str]:
    """A docstring's own line breaks stay, unless the window is too narrow for a paragraph."""
    lines: list[str] = []
    for paragraph in text.split("\n\n"):
        own = paragraph.splitlines()
        is_prose = not any(line.startswith((" ", "-")) for line in own)
        wraps = is_prose and any(len(line) > width for line in own)
        lines += ["", *(textwrap.wrap(paragraph, width) if wraps else own)]
    return [printable(line) for line in lines[1:]]


def _default(option: Option) -> Cell:
    if option.required or option.default is None:
        return Cell("required" if option.required else "unset", tone="faint")
    return Cell(metric_string.write_value(getattr(option.default, "value", option.default)))


def plugins(width: int) -> list[Line]:
    records = [
        {
            "plugin": Cell(plugin.name, tone="best"),
            "package": Cell(plugin.distribution or "", plugin.version or ""),
            "status": Cell("disabled", tone="bad") if plugin.error else Cell("ok", tone="good"),
            "metrics": Cell(str(len(plugin.metrics)), is_number=True),
            "adapters": Cell(", ".join(adapter.name for adapter in plugin.adapters)),
            "formats": Cell(", ".join(reporter.name for reporter in plugin.reporters)),
        }
        for plugin in default_registry.plugins
    ]
    return [*laid_out([grid_of("", records)], width), *_disabled_plugins("red")]


def _disabled_plugins(style: str) -> Iterator[Line]:
    for plugin in default_registry.outlined:
        if plugin.error:
            yield [(printable(f"The plugin {plugin.name!r} is disabled: {plugin.error}"), style)]

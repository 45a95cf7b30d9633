"""The ``catalogue`` directive: every installed metric, as the registry describes it."""

from docutils import nodes
from sphinx.util.docutils import SphinxDirective

import evalregistry as er
from evalregistry.definition.metric_string import write_value

DIRECTIONS = {True: "Higher is better.", False: "Lower is better.", None: ""}


def section(name, title):
    return nodes.section("", nodes.title(text=title), ids=[nodes.make_id(name)])


def option_item(option):
    default = "required" if option.required else f"default {write_value(option.default)}"
    default = "unset by default" if option.default is None else default
    text = nodes.paragraph("", "", nodes.literal(text=option.name))
    text += nodes.Text(f": {option.accepts}; {default}")
    return nodes.list_item("", text)


def entry(metric):
    node = section(metric.full_name, metric.name)
    node += [nodes.paragraph(text=text) for text in metric.description.split("\n\n")]
    facts = [DIRECTIONS[metric.higher_is_better]]
    if metric.chart is None and metric.range != (-float("inf"), float("inf")):
        facts.append("From {:g} to {:g}.".format(*metric.range).replace("inf", "∞"))
    if metric.aliases:
        facts.append(f"Also named {' or '.join(metric.aliases)}.")
    node += nodes.paragraph("", "", nodes.emphasis(text=" ".join(facts)))
    if metric.options:
        node += nodes.bullet_list("", *map(option_item, metric.options.values()))
    return node


class Catalogue(SphinxDirective):
    def run(self):
        families = []
        for plugin in er.Registry().plugins:
            if plugin.metrics and plugin.distribution == "evalregistry":
                families.append(family := section(plugin.name, plugin.name.capitalize()))
                family += list(map(entry, plugin.metrics))
        return families


def setup(app):
    app.add_directive("catalogue", Catalogue)
    return {"parallel_read_safe": True}

"""What a plugin implements: metrics, their options, and the statistics that they share."""

from evalregistry.definition.metric import Metadata

__all__ = ["Metadata"]

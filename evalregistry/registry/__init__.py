"""From the names of metrics to a checked plan, through the plugins that are installed."""

import sys
from pathlib import Path

import evalregistry

sys.path.insert(0, str(Path(__file__).parent / "extensions"))

project = "evalregistry"
release = evalregistry.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "catalogue"]
html_theme = "furo"
html_title = "evalregistry"
html_show_copyright = False
myst_heading_anchors = 3
smartquotes = False  # They would turn the hyphens of a flag into a dash.
default_role = "code"
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
autodoc_preserve_defaults = True
autodoc_typehints = "none"
nitpick_ignore_regex = [("py:class", r".*")]  # Other packages' types: the build reads no network.

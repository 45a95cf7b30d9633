"""``python -m evalregistry``."""

import sys

from evalregistry.cli import main

if __name__ == "__main__":
    sys.exit(main())

"""Runs the command line as ``python -m jaxgear``."""

from jaxgear.cli import main

raise SystemExit(main())

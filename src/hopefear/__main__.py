"""`python -m hopefear`."""

from hopefear.cli.main import run

run()

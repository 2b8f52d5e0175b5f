from treerules.cli import run

run()

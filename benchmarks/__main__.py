import sys
from importlib import import_module

for name in sys.argv[1:] or ["training", "deciding", "commands", "editing", "limits", "importing", "accuracy"]:
    print(f"\n## {name}\n")
    import_module(f"benchmarks.{name}").main()

# Made by scripts/make_demo.py: model-written patterns, simulated students.
synthetic: true

"""Real tasks on a real model, with the plugin and without. docs/evaluation.md is the manual."""

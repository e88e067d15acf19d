"""TabArena-Lite: our stacks beside published results, and beside AutoML on tables with gaps."""

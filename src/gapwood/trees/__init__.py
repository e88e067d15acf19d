"""What all tree models share: split rules, row sets, flat trees, traversal and leaf models."""

"""Several models as one: voting, model averaging and stacking."""

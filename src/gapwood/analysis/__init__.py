"""The product: the study of a user's table, scoring new files, and imputing them."""

"""The speed survey: time and memory of everything that users call, on tables of every shape."""

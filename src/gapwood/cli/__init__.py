"""The `gapwood` command."""

"""For mypy, which fails here if it takes `gapwood.X` for Any."""

from typing import assert_type

import gapwood
from gapwood.missing.mice import MICE

assert_type(gapwood.MICE(), MICE)
assert_type(gapwood.__version__, str)
gapwood.no_such_name()  # type: ignore[attr-defined]

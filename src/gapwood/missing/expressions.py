"""Users' arithmetic on columns, evaluated from its syntax tree and never run as Python.

The text may come from a model file. It can hold columns (in backticks if need be), numbers,
strings, arithmetic, comparisons, `and`, `or`, `not`, `in` and the functions of `FUNCTIONS`.
"""

import ast
import copy
import keyword
import operator
import re
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache, reduce
from typing import Any

import numpy as np

QUOTED = re.compile(r"""`[^`]*`|'[^']*'|"[^"]*\"""")

Functions = Mapping[str, Callable[..., Any]]

FUNCTIONS: Functions = {
    "I": lambda x: x,
    "abs": lambda x: np.abs(x),
    "sign": lambda x: np.sign(x),
    "sqrt": lambda x: np.sqrt(x),
    "square": lambda x: np.square(x),
    "exp": lambda x: np.exp(x),
    "expm1": lambda x: np.expm1(x),
    "log": lambda x: np.log(x),
    "log1p": lambda x: np.log1p(x),
    "log2": lambda x: np.log2(x),
    "log10": lambda x: np.log10(x),
    "sin": lambda x: np.sin(x),
    "cos": lambda x: np.cos(x),
    "floor": lambda x: np.floor(x),
    "ceil": lambda x: np.ceil(x),
    "round": lambda x, decimals=0: np.round(x, decimals),
    "minimum": lambda x, y: np.minimum(x, y),
    "maximum": lambda x, y: np.maximum(x, y),
    "where": lambda test, yes, no: np.where(test, yes, no),
}
"""Wrapped, since a further argument to a NumPy function is an array to overwrite."""

_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: operator.pow,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_LOGIC: dict[type, Callable[..., Any]] = {
    ast.And: np.logical_and,
    ast.BitAnd: np.logical_and,
    ast.Or: np.logical_or,
    ast.BitOr: np.logical_or,
    ast.Not: np.logical_not,
    ast.Invert: np.logical_not,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda x, options: reduce(np.logical_or, [x == option for option in options]),
    ast.NotIn: lambda x, options: reduce(np.logical_and, [x != option for option in options]),
}
_UNDONE: dict[
    type, tuple[str, str]
] = {  # the left and right operand, from the result and the other
    ast.Add: ("({}) - ({})", "({}) - ({})"),
    ast.Sub: ("({}) + ({})", "({1}) - ({0})"),
    ast.Mult: ("({}) / ({})", "({}) / ({})"),
    ast.Div: ("({}) * ({})", "({1}) / ({0})"),
    ast.Pow: ("abs({}) ** (1 / ({}))", "log({}) / log({})"),
}
_INVERSES = {
    "I": "{}",
    "sqrt": "({}) ** 2",
    "exp": "log({})",
    "log": "exp({})",
    "log1p": "expm1({})",
    "log2": "2 ** ({})",
    "log10": "10 ** ({})",
}
_STRUCTURE = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.List, ast.Tuple, ast.Load)
_ALLOWED = (*_ARITHMETIC, *_LOGIC, *_STRUCTURE, ast.Name, ast.Constant, ast.Call, ast.keyword)


@lru_cache(maxsize=4096)
def parse(text: str) -> ast.expr:
    """The checked tree, which must not be changed. `^` is a power, and `np.log` is `log`."""
    names: dict[str, str] = {}

    def rewritten(found: re.Match[str]) -> str:
        if found[0].startswith("`"):
            names[alias := f"_quoted_{len(names)}_"] = found[0][1:-1]
            return f" {alias} "
        return {"^": "**", "np.": ""}.get(found[0], found[0])

    try:
        source = re.sub(rf"{QUOTED.pattern}|\^|\bnp\.", rewritten, text)
        tree = ast.parse(source.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError) as error:
        raise ValueError(
            f"Cannot read {text!r}. A name with spaces or signs goes in backticks."
        ) from error
    for node in ast.walk(tree):
        is_odd_call = isinstance(node, ast.Call) and not isinstance(node.func, ast.Name)
        is_odd_keyword = isinstance(node, ast.keyword) and (node.arg or "_").startswith("_")
        if not isinstance(node, _ALLOWED) or is_odd_call or is_odd_keyword:
            raise ValueError(
                f"{text!r} may hold only columns, numbers, strings, arithmetic, comparisons and "
                "functions such as log. A name with dots or signs goes in backticks."
            )
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
    return tree


def columns_of(node: ast.AST, functions: Collection[str] = FUNCTIONS) -> list[str]:
    """The columns that a tree names, in order and with repeats. Unknown functions are refused."""
    if isinstance(node, ast.Name):
        return [node.id]
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Call) and (name := called(children.pop(0))) not in functions:
        raise ValueError(f"There is no function {name!r}. There are {', '.join(functions)}.")
    return [name for child in children for name in columns_of(child, functions)]


def called(node: ast.AST) -> str:
    """The name of a function, or of the one that a node calls; otherwise ""."""
    return getattr(getattr(node, "func", node), "id", "")


def quoted(name: Any) -> str:
    """A column's name as an expression."""
    text = str(name)
    is_plain = text.isascii() and text.isidentifier() and not keyword.iskeyword(text)
    return text if is_plain else f"`{text}`"


def written(node: ast.AST) -> str:
    """A tree as text again."""
    for part in ast.walk(node := copy.deepcopy(node)):
        if isinstance(part, ast.Name):
            part.id = quoted(part.id)
    return ast.unparse(node)


def inverse(text: str, name: str, result: str, signed: bool = False) -> str | None:
    """The column `name`, from the other columns of `text` and its `result`, if that is possible.

    An even power hides the sign of a `signed` column, which then keeps the sign that it has.
    """
    node = parse(text)
    if columns_of(node).count(name) != 1:
        return None
    while not isinstance(node, ast.Name):
        match node:
            case ast.UnaryOp(ast.USub(), inner):
                result = f"-({result})"
            case ast.Call(_, [inner]) if called(node) in _INVERSES:
                result = _INVERSES[called(node)].format(result)
            case ast.BinOp(left, symbol, right) if type(symbol) in _UNDONE:
                is_left = name in columns_of(left)
                inner, other = (left, right) if is_left else (right, left)
                result = _UNDONE[type(symbol)][not is_left].format(result, written(other))
                if signed and is_left and isinstance(symbol, ast.Pow):
                    result = f"{result} * sign({written(inner)})"
            case _:
                return None
        node = inner
    return result


def evaluate(text: str, column: Callable[[str], Any], functions: Functions = FUNCTIONS) -> Any:
    """The value of `text`, where `column` gives the cells for a name."""

    def apply(symbol: ast.AST, *operands: Any) -> Any:
        is_order = isinstance(symbol, ast.Lt | ast.LtE | ast.Gt | ast.GtE)
        if is_order and any(isinstance(x, str) for x in operands):
            raise TypeError("labels have no order here. List them, as in x in ['a', 'b'].")
        if type(symbol) in _LOGIC:
            return _LOGIC[type(symbol)](*operands)
        return _ARITHMETIC[type(symbol)](*(np.asarray(x, dtype=float) for x in operands))

    def value(node: ast.AST) -> Any:
        match node:
            case ast.Name(name):
                return column(name)
            case ast.Constant(constant):
                return constant
            case ast.List(items) | ast.Tuple(items):
                return [value(item) for item in items]
            case ast.UnaryOp(symbol, operand):
                return apply(symbol, value(operand))
            case ast.BinOp(left, symbol, right):
                return apply(symbol, value(left), value(right))
            case ast.BoolOp(symbol, operands):
                return reduce(_LOGIC[type(symbol)], map(value, operands))
            case ast.Compare(left, symbols, others):
                sides = [value(side) for side in (left, *others)]
                return reduce(np.logical_and, map(apply, symbols, sides, sides[1:]))
        assert isinstance(node, ast.Call)
        settings = {str(given.arg): value(given.value) for given in node.keywords}
        return functions[called(node)](*map(value, node.args), **settings)

    tree = parse(text)
    try:
        with np.errstate(all="ignore"):
            return value(tree)
    except (TypeError, ValueError, KeyError, OverflowError) as error:
        raise ValueError(f"Cannot compute {text!r}: {error}") from error

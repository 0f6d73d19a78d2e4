"""What a task's source shows without being executed."""

import ast
import math
import operator
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

_ARITHMETIC: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: lambda base, exponent: int(base ** min(exponent, 64)),
}
_LARGEST = 2**48  # stops a chain of powers from growing without end
_FACTORIES = {"randn", "rand"}
_SAME_SIZE = {"triu", "tril", "softmax", "abs", "contiguous"}
_PRODUCTS = {"matmul", "mm", "bmm"}


@dataclass(frozen=True)
class ReferenceFacts:
    input_bytes: int = 0  # a lower bound: only float32 inputs whose size is plain to see
    waste: str = ""  # a sentence on the work that it does needlessly


@lru_cache(maxsize=512)
def read_reference(source: str) -> ReferenceFacts:
    try:
        with warnings.catch_warnings(action="ignore"):  # such as a bad escape in a docstring
            tree = ast.parse(source)
        return ReferenceFacts(_input_bytes(tree), _waste(tree))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ReferenceFacts()


@dataclass(frozen=True)
class _Tensor:
    elements: int


def _input_bytes(tree: ast.Module) -> int:
    names: dict[str, Any] = {}
    _assign_all(tree.body, names)
    for function in tree.body:
        if isinstance(function, ast.FunctionDef) and function.name == "get_inputs":
            last = function.body[-1]
            if function.args.args or function.args.kwonlyargs or not isinstance(last, ast.Return):
                return 0
            _assign_all(function.body, names)
            inputs = _value(last.value, names)
            if isinstance(inputs, tuple):
                tensors = {id(item): item for item in inputs if isinstance(item, _Tensor)}
                return 4 * sum(tensor.elements for tensor in tensors.values())
    return 0


def _assign_all(statements: list[ast.stmt], names: dict[str, Any]) -> None:
    for statement in statements:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            continue
        value = _value(statement.value, names) if isinstance(statement, ast.Assign) else None
        for node in ast.walk(statement):  # whatever we can't follow becomes unknown
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                names.pop(node.id, None)
        for target in statement.targets if isinstance(statement, ast.Assign) else ():
            if isinstance(target, ast.Name):
                names[target.id] = value
            elif isinstance(target, ast.Tuple) and isinstance(value, tuple):
                pairs = zip(target.elts, value, strict=False)
                names.update({name.id: item for name, item in pairs if isinstance(name, ast.Name)})


def _value(node: ast.expr | None, names: dict[str, Any]) -> Any:
    """An int, a tuple, a _Tensor, or None for anything else."""
    match node:
        case ast.Constant(value=int(number)):
            return number
        case ast.Name(id=name):
            return names.get(name)
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return _sequence(items, names)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
            a, b = _value(left, names), _value(right, names)
            if isinstance(a, int) and isinstance(b, int) and 0 <= a < _LARGEST and 0 < b < _LARGEST:
                return _ARITHMETIC[type(op)](a, b)
        case ast.Call(func=ast.Attribute(value=owner, attr=name), args=arguments, keywords=keywords):
            values = _sequence(arguments, names)
            if name in _FACTORIES and values and all(keyword.arg == "device" for keyword in keywords):
                shape = values[0] if isinstance(values[0], tuple) else values
                if all(isinstance(side, int) and 0 <= side < _LARGEST for side in shape[:16]):
                    return _Tensor(math.prod(shape)) if len(shape) <= 16 else None
            if name in _SAME_SIZE:
                return next((v for v in (_value(owner, names), *values) if isinstance(v, _Tensor)), None)
    return None


def _sequence(items: list[ast.expr], names: dict[str, Any]) -> tuple[Any, ...]:
    values: list[Any] = []
    for item in items:
        if isinstance(item, ast.Starred):
            inner = _value(item.value, names)
            values.extend(inner if isinstance(inner, tuple) and len(inner) <= 16 else [None])
        else:
            values.append(_value(item, names))
    return tuple(values)


def _waste(tree: ast.Module) -> str:
    for node in ast.walk(tree):
        if any(_called(factor) in ("diag", "diag_embed") for factor in _factors(node)):
            return "It builds a full diagonal matrix and multiplies by it, where scaling each row would do."
        if isinstance(node, ast.Call) and _called(node) in ("triu", "tril") and any(map(_factors, node.args)):
            return "It computes a whole matrix product and then throws half of it away."
    return ""


def _factors(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult):
        return [node.left, node.right]
    return node.args if isinstance(node, ast.Call) and _called(node) in _PRODUCTS else []


def _called(node: ast.AST) -> str:
    return node.func.attr if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else ""

"""Computes an expression on a block of rows."""

import ast
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from dataprep.expressions.functions import ACROSS_ROWS, FUNCTIONS, negative
from dataprep.expressions.operators import among, arithmetic, choose, compare, contains
from dataprep.expressions.syntax import Expression, key_of
from dataprep.expressions.values import (
    Faults,
    Unsuitable,
    Value,
    numbers,
    truths,
    value_of,
    without_placeholders,
)
from dataprep.table import TEXT, Array, Field, stack


def evaluate(
    expression: Expression,
    blocks: Mapping[str, Array],
    fields: Mapping[str, Field],
    needed: Array,
    as_condition: bool = False,
) -> tuple[Value, dict[int, str]]:
    """The result, and why some of the `needed` rows have none. Other rows count as missing."""
    evaluation = _Evaluation(expression, blocks, fields)
    with np.errstate(all="ignore"):
        compute = evaluation.condition if as_condition else evaluation.value
        return compute(expression.tree, needed), evaluation.faults.reasons


def check_constants(expression: Expression) -> None:
    """Find the mistakes that show without any data, such as `log('a')` or a bad pattern."""
    nothing, some_text = np.zeros(0, bool), ast.Constant("text")
    for node in ast.walk(expression.tree):
        match node:
            case ast.Call(
                ast.Name("matches" | "extract") as name, [subject, ast.Constant() as pattern]
            ):
                arguments: list[ast.expr] = [ast.copy_location(some_text, subject), pattern]
                node = ast.copy_location(ast.Call(name, arguments, []), node)
        is_operation = isinstance(node, ast.BinOp | ast.Compare | ast.Call | ast.UnaryOp)
        if is_operation and isinstance(node, ast.expr):
            part = replace(expression, tree=node)
            if not part.inputs:
                evaluate(part, {}, {}, nothing)


class _Evaluation:
    """A row that a part of the expression does not decide is not `needed` there, and is treated
    as missing. That is how `a / b if b != 0 else 0` has no fault where `b` is 0."""

    def __init__(
        self, expression: Expression, blocks: Mapping[str, Array], fields: Mapping[str, Field]
    ) -> None:
        self._expression, self._blocks, self._fields = expression, blocks, fields
        self.faults = Faults()

    def value(self, node: ast.expr, needed: Array) -> Value:
        try:
            result = self._compute(node, needed)
        except Unsuitable as error:
            self._expression.refuse(node, str(error))
        if self._expression.of_release_2 and not result.rank:
            lacking = result.missing if result.incomplete is None else result.incomplete
            result = replace(result, missing=lacking, only_entry=True)
        return replace(result, missing=result.missing | ~needed)

    def condition(self, node: ast.expr, needed: Array) -> Value:
        result = without_placeholders(self.value(node, needed))
        try:
            return Value(truths(result, self._about(node)), result.missing)
        except Unsuitable as error:
            self._expression.refuse(node, str(error))

    def _about(self, node: ast.expr) -> Faults:
        """Call it after computing the node's operands, which name themselves in their turn."""
        self.faults.subject = partial(self._expression.source_text, node)
        return self.faults

    def _compute(self, node: ast.expr, needed: Array) -> Value:
        match node:
            case ast.Name(name):
                field = self._fields[name]
                return replace(
                    value_of(self._blocks[name], len(field.shape)), trimmed=field.trimmed
                )
            case ast.Call(ast.Name(name)) if name in ACROSS_ROWS:
                return replace(
                    value_of(self._blocks[key := key_of(node)]), trimmed=self._fields[key].trimmed
                )
            case ast.Constant(constant):
                one = np.array(constant, TEXT if isinstance(constant, str) else None)
                return Value(np.broadcast_to(one, len(needed)), ~needed, constant)
            case ast.UnaryOp(ast.Not(), operand):
                inner = self.condition(operand, needed)
                return Value(~inner.data, inner.missing)
            case ast.UnaryOp(sign, operand):
                inner = self.value(operand, needed)
                if isinstance(sign, ast.USub):
                    return negative(self._about(node), inner)
                return Value(numbers(inner, self._about(node)), inner.missing)
            case ast.BinOp(left, operator, right):
                operands = self.value(left, needed), self.value(right, needed)
                return arithmetic(type(operator), *operands, self._about(node))
            case ast.BoolOp(operator, parts):
                return self._logic(parts, isinstance(operator, ast.Or), needed)
            case ast.Compare(left, [operator], [right]):
                return self._comparison(node, left, operator, right, needed)
            case ast.Compare(left, operators, others):
                links = zip(pairwise([left, *others]), operators, strict=True)
                chain = [ast.Compare(a, [operator], [b]) for (a, b), operator in links]
                return self._logic([ast.copy_location(c, node) for c in chain], False, needed)
            case ast.IfExp(test, body, orelse):
                chosen = self.condition(test, needed)
                first = self.value(body, chosen.data & ~chosen.missing)
                second = self.value(orelse, ~chosen.data & ~chosen.missing)
                return choose(chosen.data, first, second, self._about(node))
            case ast.Subscript(array, ast.Constant(int(index))):
                return self._entry(node, self.value(array, needed), index)
            case ast.Call(ast.Name(name), arguments):
                values = [self.value(argument, needed) for argument in arguments]
                if FUNCTIONS[name].parses_text and values[0].incomplete is not None:
                    values[0] = replace(values[0], missing=values[0].missing | values[0].incomplete)
                return FUNCTIONS[name].compute(self._about(node), *values)
        raise Unsuitable("a list can only follow `in`")

    def _logic(self, parts: list[ast.expr], decisive: bool, needed: Array) -> Value:
        """SQL's three values: one `decisive` part settles a row, even if others are unknown."""
        settled, unknown = np.zeros((2, len(needed)), bool)
        for part in parts:
            verdict = self.condition(part, needed & ~settled)
            unknown |= verdict.missing
            settled |= (verdict.data == decisive) & ~verdict.missing
        return Value(settled == decisive, unknown & ~settled)

    def _comparison(
        self, node: ast.expr, left: ast.expr, operator: ast.cmpop, right: ast.expr, needed: Array
    ) -> Value:
        first = self.value(left, needed)
        if isinstance(right, ast.List):
            items = [item.value for item in right.elts if isinstance(item, ast.Constant)]
            verdict = among(first, items, self._about(node))
        elif isinstance(operator, ast.In | ast.NotIn):
            verdict = contains(self.value(right, needed), first, self._about(node))
        else:
            verdict = compare(type(operator), first, self.value(right, needed), self._about(node))
        return Value(verdict.data ^ isinstance(operator, ast.NotIn), verdict.missing)

    def _entry(self, node: ast.Subscript, array: Value, index: int) -> Value:
        if not array.rank:
            if index in (0, -1) and array.only_entry:
                return replace(array, only_entry=False)
            raise Unsuitable(
                f"only an array has entries, but this is {array.kind}. An index does not reach "
                "other rows; lag(x, 1) does."
            )
        if array.data.dtype != object:
            if not -array.data.shape[1] <= index < array.data.shape[1]:
                raise Unsuitable(f"there are only {array.data.shape[1]} entries")
            entry = value_of(array.data[:, index], array.rank - 1)
            return replace(entry, missing=entry.missing | array.missing)
        absent = np.array([not -len(each) <= index < len(each) for each in array.data], bool)
        name = replace(self._expression, tree=node).inputs[0]
        field = Field(self._fields[name].dtype, (None,) * (array.rank - 1))
        filler = np.zeros(field.fixed_shape, field.dtype)
        entries = [
            filler if no else each[index] for each, no in zip(array.data, absent, strict=True)
        ]
        entry = value_of(stack(entries, field), array.rank - 1)
        return replace(entry, missing=entry.missing | array.missing | absent)

"""From text to a checked syntax tree, and errors that point at a place in the text."""

import ast
import keyword
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, NoReturn

from dataprep.errors import WholeBlockError, choices
from dataprep.expressions.functions import ACROSS_ROWS, FUNCTIONS

_MOST_CHARACTERS = 100_000
_MOST_DEPTH = 100
_MOST_STEPS = 10**9
_TRUTHS = {"true": True, "false": False, "TRUE": True, "FALSE": False}
_NOTHINGS = ("null", "NULL", "nan", "NaN")
_OUR_KEYWORDS = ("and", "or", "not", "in", "is", "if", "else", "True", "False", "None")
_RESERVED = {*keyword.kwlist} - {*_OUR_KEYWORDS}
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow)
_QUOTED_OR_SPACE = re.compile(r"""('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?)|\xa0""")
_USE_MISSING = "To test for a missing value, write missing(NAME)."


class ExpressionError(WholeBlockError):
    """The expression is at fault, whatever the rows. `text` tells which of a recipe's it is."""

    def __init__(self, message: str, text: str = "") -> None:
        super().__init__(message)
        self.text = text


class Call(NamedTuple):
    """A call of a function that looks at other rows."""

    function: str
    argument: "Expression | None"
    steps: int
    """How far it looks. 0 if it does not go by steps."""
    node: ast.expr

    @property
    def key(self) -> str:
        return key_of(self.node)

    @property
    def shift(self) -> int:
        return self.steps if self.function == "lead" else -self.steps


def key_of(node: ast.expr) -> str:
    """What a table calls the column of a name, or of a `Call`'s results."""
    return node.id if isinstance(node, ast.Name) else ast.dump(node)


@dataclass(frozen=True)
class Expression:
    text: str
    tree: ast.expr
    of_release_2: bool = False
    """Then `+` is missing if any part of its text is, and one value counts as an array of one."""

    @classmethod
    def parse(cls, typed: str) -> "Expression":
        if len(typed) > _MOST_CHARACTERS:
            raise ExpressionError(f"an expression may have {_MOST_CHARACTERS:,} characters", typed)
        text = one_line(typed)
        try:
            with warnings.catch_warnings(action="ignore"):  # Of the `\\d` in a regular expression.
                expression = cls(text, ast.parse(text, mode="eval").body)
        except SyntaxError as error:
            at = (error.offset or len(text) + 1) - 1
            raise _error(text, at, at + 1, _explain(error, text, at)) from None
        except (RecursionError, MemoryError):
            raise ExpressionError("this expression is nested too deeply", text) from None
        except ValueError as error:
            raise ExpressionError(f"this cannot be read as an expression: {error}", text) from None
        return replace(expression, tree=_Checker(expression).check(expression.tree))

    @property
    def names(self) -> list[str]:
        """The sources or columns that it reads, in the order written."""
        return list(dict.fromkeys(node.id for node in _names(self.tree)))

    @cached_property
    def inputs(self) -> list[str]:
        """The columns that a row's value is computed from: names, and the keys of its `calls`."""
        return list(dict.fromkeys(map(key_of, _inputs(self.tree))))

    @cached_property
    def calls(self) -> list[Call]:
        """Its calls that look at other rows, but not those within their arguments."""
        calls = []
        for node in _inputs(self.tree):
            match node:
                case ast.Call(ast.Name(name), [value, ast.Constant(int(steps))]):
                    calls.append(Call(name, replace(self, tree=value), steps, node))
                case ast.Call(ast.Name(name), [value]):
                    calls.append(Call(name, replace(self, tree=value), 0, node))
                case ast.Call(ast.Name(name)):
                    calls.append(Call(name, None, 0, node))
        return list({call.key: call for call in calls}.values())

    @property
    def all_calls(self) -> list[Call]:
        inner = (call.argument.all_calls for call in self.calls if call.argument)
        return [*self.calls, *(call for calls in inner for call in calls)]

    def conditions(self) -> list["Expression"]:
        """The parts that `and` joins at the top, all of which a kept row has to meet."""
        if isinstance(self.tree, ast.BoolOp) and isinstance(self.tree.op, ast.And):
            parts = (replace(self, tree=node) for node in self.tree.values)
            return [condition for part in parts for condition in part.conditions()]
        return [self]

    def source_text(self, node: ast.expr) -> str:
        return ast.get_source_segment(self.text, node) or self.text

    def refuse(self, node: ast.expr, problem: str) -> NoReturn:
        encoded = self.text.encode()  # Python counts a node's place in bytes.
        start, stop = (len(encoded[:at].decode()) for at in (node.col_offset, node.end_col_offset))
        raise _error(self.text, start, stop, problem)

    def refuse_name(self, name: str, problem: str, valid: Iterable[str] = ()) -> NoReturn:
        node = next(node for node in _names(self.tree) if node.id == name)
        problem = f"{problem}. {choices(name, valid)}" if valid else problem
        if re.search(r"[=!]= *$", self.text.encode()[: node.col_offset].decode()):
            problem += f" For the word itself, put it in quotes: {name!r}."
        self.refuse(node, problem)


def one_line(typed: str) -> str:
    """A recipe may break a long expression over lines."""
    text = " ".join(line.strip() for line in typed.strip().splitlines())
    # Pasted text has no-break spaces, which Python refuses. Within quotes they are meant.
    return _QUOTED_OR_SPACE.sub(lambda match: match[1] or " ", text)


def _error(text: str, start: int, stop: int, problem: str) -> ExpressionError:
    first = max(start - 60, 0)
    shown = text[first : start + 60]
    marks = " " * (start - first) + "^" * max(min(stop - start, 60), 1)
    return ExpressionError(f"{problem}\n  {shown}\n  {marks}", text)


def _explain(error: SyntaxError, text: str, at: int) -> str:
    rest = text[max(at - 1, 0) :]
    advice = 'A name with spaces or signs in it is written as col("unit price").'
    words = rest.split()[:2]
    outside_quotes = re.sub(r"'[^']*'|\"[^\"]*\"", "", text)
    if reserved := [word for word in re.findall(r"\w+", outside_quotes) if word in _RESERVED]:
        advice = f'Python reserves the word {reserved[0]}, so write col("{reserved[0]}").'
    elif "character" in error.msg:
        advice = "It may have been pasted in. Type it again with plain spaces and quotes."
    elif "=" in words or rest[1:2] == "=" or rest[:1] == "=":
        advice = "To compare, write == or !=."
    elif {"AND", "OR", "NOT", "IN", "&&", "||"} & {*words} or rest[:1] in "&|!":
        advice = "Write `and`, `or`, `not` and `in` as words, in lower case."
    return f"this is not a valid expression ({error.msg.partition('.')[0]}). {advice}"


def _names(tree: ast.expr) -> Iterator[ast.Name]:
    called = {id(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    names = (n for n in ast.walk(tree) if isinstance(n, ast.Name) and id(n) not in called)
    return iter(sorted(names, key=lambda node: node.col_offset))


def _inputs(tree: ast.expr) -> list[ast.expr]:
    """In the order written."""

    def within(node: ast.AST) -> Iterator[ast.expr]:
        match node:
            case ast.Name():
                yield node
            case ast.Call(ast.Name(name)) if name in ACROSS_ROWS:
                yield node
            case _:
                for child in (
                    node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
                ):
                    yield from within(child)

    return sorted(within(tree), key=lambda node: node.col_offset)


class _Checker:
    """Admits only what `evaluation` knows, and turns `col("x")` and `-1` into plainer nodes."""

    def __init__(self, expression: Expression) -> None:
        self._refuse = expression.refuse

    def check(self, node: ast.expr, depth: int = 0) -> ast.expr:
        if depth > _MOST_DEPTH:
            self._refuse(node, f"an expression may nest {_MOST_DEPTH} operations deep")
        return ast.copy_location(self._plain(node, depth + 1), node)

    def _plain(self, node: ast.expr, depth: int) -> ast.expr:
        def check(child: ast.expr) -> ast.expr:
            return self.check(child, depth)

        match node:
            case ast.Name(name) if name in _TRUTHS:
                return ast.Constant(_TRUTHS[name])
            case ast.Constant(None):
                self._refuse(node, f"nothing equals a missing value. {_USE_MISSING}")
            case ast.Name(name) if name in _NOTHINGS:
                self._refuse(node, f"nothing equals a missing value. {_USE_MISSING}")
            case ast.Name() | ast.Constant(str() | float()):
                return node
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
                return check(ast.copy_location(ast.Constant(-number), node))
            case ast.Constant(int(number)):
                if not -(2**63) <= number < 2**63:
                    self._refuse(node, "a whole number has to fit in 64 bits")
                return node
            case ast.UnaryOp(ast.USub() | ast.UAdd() | ast.Not() as operator, operand):
                return ast.UnaryOp(operator, check(operand))
            case ast.BinOp(left, operator, right) if isinstance(operator, _ARITHMETIC):
                return ast.BinOp(check(left), operator, check(right))
            case ast.BinOp() | ast.UnaryOp():
                self._refuse(node, "write `and`, `or` and `not` for logic, and ** for a power")
            case ast.BoolOp(operator, values):
                return ast.BoolOp(operator, [*map(check, values)])
            case ast.IfExp(test, body, orelse):
                return ast.IfExp(check(test), check(body), check(orelse))
            case ast.Compare(left, operators, others):
                pairs = zip(operators, others, strict=True)
                checked = [self._compared(operator, other, depth) for operator, other in pairs]
                return ast.Compare(check(left), operators, checked)
            case ast.Subscript(value, index):
                match check(index):
                    case ast.Constant(int()) as position:
                        return ast.Subscript(check(value), position)
                self._refuse(index, "an index has to be a whole number, as in features[0]")
            case ast.Call(ast.Name("col"), [ast.Constant(str(name))], []):
                return ast.Name(name)
            case ast.Call(ast.Name("col")):
                self._refuse(node, 'col takes one name in quotes, as in col("unit price")')
            case ast.Call(ast.Name(name) as function, arguments, []) if name in ACROSS_ROWS:
                self._check_call_across_rows(node, name, arguments)
                return ast.Call(function, [*map(check, arguments)], [])
            case ast.Call(ast.Name(name) as function, arguments, []):
                self._check_call(node, function, len(arguments))
                return ast.Call(function, [*map(check, arguments)], [])
            case ast.Attribute():
                self._refuse(node, 'write a name with a dot in it as col("a.b")')
            case ast.Call(ast.Attribute()):
                self._refuse(node, "there are no methods: write lower(x) for x.lower()")
        return self._refuse(node, "an expression cannot hold this")

    def _compared(self, operator: ast.cmpop, node: ast.expr, depth: int) -> ast.expr:
        if isinstance(operator, ast.Is | ast.IsNot):
            self._refuse(node, f"compare with == or !=, not `is`. {_USE_MISSING}")
        listed = isinstance(node, ast.List | ast.Tuple | ast.Set)
        if not (listed and isinstance(operator, ast.In | ast.NotIn)):
            return self.check(node, depth)
        assert isinstance(node, ast.List | ast.Tuple | ast.Set)
        items = [self.check(item, depth) for item in node.elts]
        for item in items:
            if not isinstance(item, ast.Constant):
                self._refuse(item, "a list holds plain numbers, or text in quotes")
        return ast.copy_location(ast.List(items), node)

    def _check_call(self, call: ast.expr, name: ast.Name, count: int) -> None:
        if (function := FUNCTIONS.get(name.id)) is None:
            advice = choices(name.id, [*FUNCTIONS, *ACROSS_ROWS])
            self._refuse(name, f"there is no function '{name.id}'. {advice}")
        if not function.takes(count):
            self._refuse(call, f"write it as {name.id}({function.usage})")

    def _check_call_across_rows(self, call: ast.expr, name: str, arguments: list[ast.expr]) -> None:
        if len(arguments) != len(ACROSS_ROWS[name].split()):
            self._refuse(call, f"write it as {name}({ACROSS_ROWS[name]})")
        least = 2 if name == "past_std" else 1
        for node in arguments[1:]:
            steps = node.value if isinstance(node, ast.Constant) else None
            if type(steps) is not int or not least <= steps <= _MOST_STEPS:
                self._refuse(node, f"the steps are a whole number from {least} to {_MOST_STEPS:,}")

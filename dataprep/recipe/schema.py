"""The recipe's JSON Schema, for editors. It admits the short forms that the models do."""

import ast
import inspect
import textwrap
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from dataprep import formats
from dataprep.options import Options, as_list
from dataprep.recipe.model import Recipe
from dataprep.recipe.sources import FormatChoice, parse_step
from dataprep.steps.map_values import MapValues
from dataprep.steps.registry import STEPS, built_in

_SCALAR = {"type": ["string", "number", "boolean"]}


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: Any) -> dict[str, Any]:
        return dict(_SCALAR)  # We take any scalar as the text that was typed.

    def tagged_union_schema(self, schema: Any) -> dict[str, Any]:
        return {"anyOf": [self.generate_inner(choice) for choice in schema["choices"].values()]}

    def function_before_schema(self, schema: Any) -> dict[str, Any]:
        full = super().function_before_schema(schema)
        if schema["function"]["function"] is as_list:
            return {"anyOf": [full, full["items"]]}
        return full

    def function_plain_schema(self, schema: Any) -> dict[str, Any]:
        if schema["function"]["function"] is not parse_step:
            return super().function_plain_schema(schema)
        steps = {name: self._model(built_in(name)) for name in STEPS}
        one = {"type": "object", "maxProperties": 1, "additionalProperties": False}
        return {"anyOf": [{"enum": list(STEPS)}, one | {"properties": steps}]}

    def model_schema(self, schema: Any) -> dict[str, Any]:
        model, full = schema["cls"], super().model_schema(schema)
        if model is MapValues:
            values = {"type": "object", "additionalProperties": _SCALAR}
            columns = {"columns": full["properties"]["columns"]}
            options = full | {"properties": full["properties"] | {"values": values}}
            return {"anyOf": [values | {"properties": columns}, options]}
        if model is FormatChoice:
            return self._formats()
        for key, description in _descriptions(model).items():
            if key in full["properties"]:  # Options that only a build sets are left out.
                full["properties"][key]["description"] = description
        not_a_map = {"not": {"type": "object"}}
        short = [full["properties"][model.shorthand] | not_a_map] if model.shorthand else []
        return {"anyOf": [full, *short, {"type": "null"}]}

    def _model(self, model: Any) -> dict[str, Any]:
        model.model_rebuild()
        return self.generate_inner(model.__pydantic_core_schema__)

    def _formats(self) -> dict[str, Any]:
        forms: list[Any] = [{"type": "string", "examples": formats.names()}]
        for name in formats.names():
            options = formats.lookup(name).model_json_schema(schema_generator=_Generator)
            if "$defs" in options:  # Its own nested models: accept them unchecked.
                options = {"anyOf": [{"type": "object", "properties": {}}]}
            forms.append(options["anyOf"][0])
            forms[-1]["properties"]["name"] = {"const": name}
        return {"anyOf": forms}


def _descriptions(model: Any) -> dict[str, str]:
    """The docstrings of a model's fields. pydantic's option for this would slow every start."""
    descriptions = {}
    for base in reversed(model.__mro__[: model.__mro__.index(Options)]):
        definition: Any = ast.parse(textwrap.dedent(inspect.getsource(base))).body[0]
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    if field := model.model_fields.get(name):
                        descriptions[field.alias or name] = inspect.cleandoc(text)
    return descriptions


def json_schema() -> dict[str, Any]:
    schema = Recipe.model_json_schema(schema_generator=_Generator)
    return {"$schema": _Generator.schema_dialect, "$defs": schema["$defs"], **schema["anyOf"][0]}

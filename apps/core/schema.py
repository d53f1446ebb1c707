"""What the OpenAPI document says of every call."""

from typing import Any

from drf_spectacular.contrib.pydantic import PydanticExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ResolvedComponent

from apps.core.api import Error

ANY_ERROR = {"description": "A refusal.", "content": {"application/json": {"schema": Error.model_json_schema()}}}


class Shapes(PydanticExtension):  # type: ignore[no-untyped-call]
    """The stock extension goes by class names alone, so that one `State` would silently stand for them all."""

    priority = 1

    def get_name(self, auto_schema: Any, direction: str) -> str:
        home = [part for part in self.target.__module__.split(".") if part not in ("actions", "api", "views")][-1]
        return f"{home}.{self.target.__name__}"

    def map_serializer(self, auto_schema: Any, direction: str) -> Any:
        name = self.get_name(auto_schema, direction)
        mode = "validation" if direction == "request" else "serialization"
        schema = self.target.model_json_schema(ref_template=f"#/components/schemas/{name}.{{model}}", mode=mode)
        for part, inner in schema.pop("$defs", {}).items():
            found = ResolvedComponent(f"{name}.{part}", ResolvedComponent.SCHEMA, inner, f"{name}.{part}")  # type: ignore[no-untyped-call]
            auto_schema.registry.register_on_missing(found)
        return schema


class Schema(AutoSchema):
    def _named_parts(self) -> list[str]:
        return [part for part in self.path.removeprefix("/api/v1/").split("/") if part]

    def get_operation_id(self) -> str:
        words = (part.translate(str.maketrans(".", "_", "{}")) for part in self._named_parts() if part != "{slug}")
        return "_".join([self.method.lower(), *words]) + "_slug" * self.path.endswith("{slug}/")

    def get_tags(self) -> list[str]:
        parts = self._named_parts()
        return [(parts[2] if parts[0] == "projects" and parts[2:] else parts[0]).partition(".")[0]]

    def get_operation(self, *arguments: Any, **options: Any) -> Any:
        operation = super().get_operation(*arguments, **options)
        if operation:
            operation["responses"] |= {"4XX": ANY_ERROR, "503": ANY_ERROR | {"description": "Try again."}}
        return operation

"""What the OpenAPI document says of every call."""

from typing import Any

from drf_spectacular.openapi import AutoSchema

from apps.core.api import Error

ANY_ERROR = {"description": "A refusal.", "content": {"application/json": {"schema": Error.model_json_schema()}}}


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

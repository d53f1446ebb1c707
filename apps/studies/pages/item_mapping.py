"""The page on which a coordinator says what each column of an items file is for."""

from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect

from apps.core.errors import Invalid, Refusal
from apps.core.shapes import parse
from apps.imports import actions, guesses
from apps.imports.files import Preview
from apps.imports.models import Import
from apps.imports.options import ItemOptions, Source
from apps.items.columns import Columns
from apps.items.fields import as_text
from apps.items.queries import item_set
from apps.studies.views import project_page
from apps.workflow.cards import sample_card
from doubleread.errors import InputError
from doubleread.tables.columns import matches

USES = {"": "Hidden", "reader": "Readers", "adjudicator": "Adjudicators only", "leave_out": "Nobody: do not store it"}
DISPLAYS = {"": "Text", "table": "A short fact", "markdown": "Markdown", "media": "Its file"}
OPENS_AT = {
    "": "",
    "x": "Left (px)",
    "y": "Top (px)",
    "width": "Width (px)",
    "height": "Height (px)",
    "slice": "Slice",
    "start": "Start time",
    "end": "End time",
    "page": "Page",
    "quote": "Passage",
}
EXAMPLES = 3


def _from_form(form: QueryDict, names: list[str]) -> dict[str, Any]:
    """Columns go by their number, since a browser does not send every name back unchanged."""
    by_number = {str(number): name for number, name in enumerate(names)}
    chosen: dict[str, Any] = {
        "id": by_number.get(form.get("id", ""), ""),
        "group": by_number.get(form.get("group", "")),
    }
    for use in filter(None, USES):
        chosen[use] = [name for number, name in by_number.items() if form.get(f"use-{number}") == use]
    for display in filter(None, DISPLAYS):
        named = (name for number, name in by_number.items() if form.get(f"display-{number}") == display)
        chosen[display] = [name for name in named if name in chosen["reader"] + chosen["adjudicator"]]
    at = {role: name for number, name in by_number.items() if (role := form.get(f"at-{number}", ""))}
    return chosen | {"open_at": dict.fromkeys(chosen["media"], at) if at else {}}


def _rows(seen: Preview, chosen: dict[str, Any]) -> list[dict[str, Any]]:
    def listed_in(name: str, keys: dict[str, str]) -> str:
        return next((key for key in keys if matches(name, chosen.get(key) or [])), "")

    return [
        {
            "name": name,
            "examples": list(dict.fromkeys(filter(None, (as_text(row.get(name))[:90] for row in seen.rows))))[
                :EXAMPLES
            ],
            "use": listed_in(name, USES),
            "at": next((role for at in chosen.get("open_at", {}).values() for role in at if at[role] == name), ""),
            "display": listed_in(name, DISPLAYS),
            **{role: bool(matches(name, [chosen.get(role) or ""])) for role in ("id", "group")},
        }
        for name in seen.columns
    ]


def map_items(request: HttpRequest, upload: Import, source: Source, seen: Preview) -> HttpResponse:
    member, form = upload.owner, request.POST
    before, context = item_set(member.project_id), dict[str, Any]()
    if before:
        chosen = before.columns.model_dump()
        context["new_names"] = [
            name for name in seen.columns if not matches(name, [*before.names, *chosen["leave_out"]])
        ]
        context["absent_names"] = [name for name in before.names if not matches(name, seen.columns)]
    elif form:
        chosen = _from_form(form, seen.columns)
    else:
        chosen = guesses.columns_for(upload, seen)
        chosen["id"] = request.GET.get("id") or chosen["id"]
        chosen["leave_out"] += [name for name in request.GET.getlist("leave_out") if name in seen.columns]
        chosen["reader"] = [name for name in chosen["reader"] if name not in chosen["leave_out"]]
    try:
        if not chosen["reader"]:
            raise Invalid("invalid", "Choose at least one column for readers to see.")
        columns = parse(Columns, chosen)
        if "start" in form:
            actions.start(upload, ItemOptions(**source.model_dump(), columns=columns, only_new="only_new" in form))
            return redirect("import", member.project.slug, upload.pk)
        if columns.media:
            context["no_card"] = (
                "The files are prepared during the import. Each item's page then shows it as readers see it."
            )
        elif seen.rows:
            first = {
                name: seen.rows[0].get(found[0]) for name in columns.named if (found := matches(name, seen.columns))
            }
            context["card"] = sample_card(member.project_id, columns.fields, first)
    except (Refusal, InputError, ValueError) as fault:
        context["error" if "start" in form else "no_card"] = str(fault)
    context |= {"upload": upload, "source": source, "seen": seen, "columns": _rows(seen, chosen), "settled": before}
    return project_page(
        request, member, "item_mapping", step="items", uses=USES, displays=DISPLAYS, opens_at=OPENS_AT, **context
    )

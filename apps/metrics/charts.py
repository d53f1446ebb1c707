"""The course of a session, laid out for an SVG."""

from collections.abc import Callable
from math import ceil, exp
from typing import Any

WIDTH, HEIGHT, LEFT, BELOW, MARGIN = 560, 220, 46, 40, 12
FEWEST_FOR_A_DOT = 5
TICKS = 4


def speed(course: dict[str, Any]) -> dict[str, Any]:
    trend = course["per_hour"]
    change = (
        {name: 100 * (exp(min(trend[name], 20)) - 1) for name in ("value", "low", "high")}
        if trend["value"] is not None
        else None
    )
    return _chart(course, lambda value: exp(min(value, 12)), "s") | {
        "change": change,
        "change_unit": "%",
        "title": "Seconds for a read",
    }


def disagreement(course: dict[str, Any]) -> dict[str, Any]:
    trend = course["per_hour"]
    change = {name: 100 * trend[name] for name in ("value", "low", "high")} if trend["value"] is not None else None
    return _chart(course, lambda value: 100 * value, "%") | {
        "change": change,
        "change_unit": " points",
        "title": "Disagreement with the other readers",
    }


def _chart(course: dict[str, Any], shown: Callable[[float], float], unit: str) -> dict[str, Any]:
    dots = [one | {"value": shown(one["mean"])} for one in course["stretches"] if one["reads"] >= FEWEST_FOR_A_DOT]
    minutes = 20 * ceil(max([one["minutes"] + 1 for one in dots], default=60) / 20)
    top = TICKS * ceil(max([one["value"] * 1.3 for one in dots] + [1]) / TICKS)

    def at(minute: float, value: float) -> dict[str, float]:
        x = LEFT + (WIDTH - LEFT - MARGIN) * minute / minutes
        return {
            "x": round(x, 1),
            "y": round(HEIGHT - BELOW - (HEIGHT - BELOW - MARGIN) * min(max(value, 0), top) / top, 1),
        }

    def line(per_hour: float) -> list[str]:
        centre, steps = course["centre"], [minutes * step / 24 for step in range(25)]
        values = (shown(centre["mean"] + per_hour * (minute - centre["minutes"]) / 60) for minute in steps)
        return ["{x},{y}".format(**at(minute, value)) for minute, value in zip(steps, values, strict=True)]

    trend = course["per_hour"]
    chart = course | {
        "dots": [dot | at(dot["minutes"], dot["value"]) for dot in dots],
        "rows": [at(0, top * step / TICKS) | {"label": f"{top * step // TICKS}{unit}"} for step in range(TICKS + 1)],
        "columns": [at(minutes * step / TICKS, 0) | {"label": minutes * step // TICKS} for step in range(TICKS + 1)],
        "unit": unit,
    }
    if trend["value"] is not None:
        chart |= {
            "line": " ".join(line(trend["value"])),
            "band": " ".join(line(trend["low"]) + line(trend["high"])[::-1]),
        }
    return chart

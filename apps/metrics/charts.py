"""The course of a session, as charts."""

from collections.abc import Callable
from math import ceil, exp
from typing import Any

from apps.metrics.drawing import Chart

WIDTH, HEIGHT, LEFT, BELOW, MARGIN = 560, 220, 46, 40, 12
FEWEST_FOR_A_DOT = 5
TICKS = 4


def courses(pace: dict[str, Any]) -> dict[str, Chart]:
    if "fatigue" not in pace:
        return {}
    speed = _chart("Seconds for a read", pace["fatigue"]["log_seconds"], lambda value: exp(min(value, 12)), "s")
    split = _chart(
        "Disagreement with the other readers", pace["fatigue"]["disagreement"], lambda value: 100 * value, "%"
    )
    for chart, change, unit in (
        (speed, lambda log: 100 * exp(min(log, 20)) - 100, "%"),
        (split, lambda share: 100 * share, " points"),
    ):
        if (trend := chart.layout["per_hour"])["value"] is not None:
            chart.layout["change"] = {name: change(value) for name, value in trend.items()} | {"unit": unit}
    return {"speed": speed, "disagreement": split}


def _chart(title: str, course: dict[str, Any], shown: Callable[[float], float], unit: str) -> Chart:
    dots = [one | {"value": shown(one["mean"])} for one in course["stretches"] if one["reads"] >= FEWEST_FOR_A_DOT]
    minutes = 20 * ceil(max([one["minutes"] + 1 for one in dots], default=60) / 20)
    top = TICKS * ceil(max([one["value"] * 1.3 for one in dots] + [1]) / TICKS)

    def at(minute: float, value: float) -> dict[str, float]:
        x, height = LEFT + (WIDTH - LEFT - MARGIN) * minute / minutes, min(max(value, 0), top) / top
        return {"x": round(x, 1), "y": round(HEIGHT - BELOW - (HEIGHT - BELOW - MARGIN) * height, 1)}

    def line(per_hour: float) -> list[str]:
        centre, steps = course["centre"], [minutes * step / 24 for step in range(25)]
        values = (shown(centre["mean"] + per_hour * (minute - centre["minutes"]) / 60) for minute in steps)
        return ["{x},{y}".format(**at(minute, value)) for minute, value in zip(steps, values, strict=True)]

    layout = course | {
        "dots": [dot | at(dot["minutes"], dot["value"]) for dot in dots],
        "rows": [at(0, top * step / TICKS) | {"label": f"{top * step // TICKS}{unit}"} for step in range(TICKS + 1)],
        "columns": [at(minutes * step / TICKS, 0) | {"label": minutes * step // TICKS} for step in range(TICKS + 1)],
        "unit": unit,
    }
    if (trend := course["per_hour"])["value"] is not None:
        layout |= {
            "line": " ".join(line(trend["value"])),
            "band": " ".join(line(trend["low"]) + line(trend["high"])[::-1]),
        }
    data = [(dot["minutes"], dot["reads"], dot["value"]) for dot in dots]
    return Chart(title, "", "course", layout, ["minutes", "reads", "seconds" if unit == "s" else "percent"], data)

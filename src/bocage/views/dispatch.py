"""From a result to the module that shows it."""

from importlib import import_module
from typing import Any

from bocage.study.base.result import Result
from bocage.views.language.wording import Wording


def text(result: Result) -> str:
    return import_module(f"bocage.views.text.{result.view}").render(result, Wording(result.style))


def columns(result: Result) -> dict[str, Any]:
    return import_module(f"bocage.views.text.{result.view}").columns(result, Wording(result.style))


def plot(result: Result, ax: Any, **options: Any) -> Any:
    return import_module(f"bocage.views.plots.{result.view}").draw(
        result, Wording(result.style), ax, **options
    )

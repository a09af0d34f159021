"""The options of `bocage fit` that say how a class is chosen."""

import csv
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from bocage.cli.options import DECISION
from bocage.errors import BocageError, flag

if TYPE_CHECKING:
    from bocage.study.deciding import DecisionRequest

_Rate = Annotated[float | None, Parameter(validator=validators.Number(gt=0, lte=1))]

#: The option that stands for each parameter of `with_decision`.
DECISION_FLAGS = {"costs": "--cost"} | {
    name: flag(name) for name in ("label", "cutoff", "recall", "precision", "share")
}


@dataclass(frozen=True)
class Answering:
    """How a class is chosen, if it is not to be the likeliest.

    Parameters
    ----------
    cost
        What an answer costs, such as bad:good=5 for a bad row that is answered good. Repeatable. Other
        errors cost 1.
    cutoff
        Answer the class of --label wherever its probability is at least this.
    recall
        Catch this share of that class, on as few rows as possible.
    precision
        Act on as many rows as possible, while this share of them are of that class.
    share
        Act on at most this share of the rows, the likeliest first.
    """

    cost: Annotated[tuple[str, ...], Parameter(metavar="ACTUAL:ANSWERED=N", negative="")] = ()
    cutoff: _Rate = None
    recall: _Rate = None
    precision: _Rate = None
    share: _Rate = None

    def request(self, label: str | None) -> "DecisionRequest | None":
        given = [flag(name) for name, value in asdict(self).items() if value]
        if len(given) > 1:
            raise BocageError(f"A model answers by one rule. Choose between {' and '.join(given)}.")
        if not given:
            return None
        costs = dict(map(_read_cost, self.cost))
        if len(costs) < len(self.cost):
            raise BocageError("--cost gives the same pair of classes twice.")

        from bocage.study.deciding import DecisionRequest

        return DecisionRequest(label, costs or None, self.cutoff, self.recall, self.precision, self.share)


def _read_cost(text: str) -> tuple[tuple[str, str], float]:
    pair, _, amount = text.rpartition("=")
    try:
        actual, answered = next(csv.reader([pair], delimiter=":"))
        return (actual, answered), float(amount)
    except (ValueError, csv.Error):
        raise BocageError(
            f"--cost takes ACTUAL:ANSWERED=N, such as bad:good=5, not {text!r}. A class with a colon in it "
            "takes double quotes."
        ) from None


LIKELIEST = Answering()
DecisionOptions = Annotated[Answering, Parameter(name="*", group=DECISION)]

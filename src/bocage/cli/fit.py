from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from bocage.cli.column_options import EVERY_COLUMN, ColumnOptions
from bocage.cli.console import emit, naming_options, working
from bocage.cli.decision_options import DECISION_FLAGS, LIKELIEST, DecisionOptions
from bocage.cli.effect_options import EFFECT_FLAGS, FREE_OF_COST, EffectOptions
from bocage.cli.model_options import DEFAULT_MODEL, ModelOptions
from bocage.cli.options import (
    AS_FOUND,
    AS_NAMED,
    COLUMNS,
    HERE,
    NO_FILES,
    SCORING,
    ClusterOptions,
    ColumnList,
    DisplayOptions,
    FileOptions,
    Json,
    OutputOptions,
    Share,
    split_names,
)
from bocage.errors import BocageError

if TYPE_CHECKING:
    from bocage.model.model import Model
    from bocage.study.compare.comparison import Comparison


def fit(
    file: str,
    /,
    *,
    target: Annotated[str, Parameter(metavar="COLUMN", group=COLUMNS)],
    label: Annotated[str | None, Parameter(metavar="CLASS", group=COLUMNS)] = None,
    order: Annotated[ColumnList, Parameter(group=COLUMNS)] = (),
    columns: ColumnOptions = EVERY_COLUMN,
    outputs: OutputOptions = NO_FILES,
    settings: ModelOptions = DEFAULT_MODEL,
    answering: DecisionOptions = LIKELIEST,
    treating: EffectOptions = FREE_OF_COST,
    test: Annotated[str | None, Parameter(metavar="FILE", group=SCORING)] = None,
    holdout: Annotated[Share, Parameter(group=SCORING)] = None,
    compare: Annotated[bool, Parameter(negative="", group=SCORING)] = False,
    display: DisplayOptions = AS_NAMED,
    json: Json = False,
    reading: FileOptions = AS_FOUND,
    cluster: ClusterOptions = HERE,
) -> None:
    """
    Parameters
    ----------
    file
        CSV, TSV, Excel or Parquet; - is standard input. A folder or glob of Parquet files is learnt on Dask.
    target
        The column to predict.
    label
        The class that results follow. Of two, by default yes, true or 1, or else the rarer.
    order
        The classes in the order in which to show them, such as low,medium,high.
    test
        Another file, to score the tree on.
    holdout
        A share of the rows, such as 0.25, to set aside and score the tree on.
    compare
        Also score a tree, a scorecard and boosting on the same folds, each beside its size.
    """
    if test and holdout:
        raise BocageError("Give --test or --holdout, not both.")
    if columns.exposure and settings.criterion not in (None, "poisson", "gamma", "tweedie"):
        raise BocageError("--exposure makes the target a count, which needs --criterion poisson.")
    request = columns.request(target, outputs.by)
    if settings.horizon is not None and not columns.event:
        raise BocageError("--horizon is the time at which survival is given. Give --event too.")
    if settings.model != "tree":
        request.refuse_second_outcome(f"to --model {settings.model}, only to a single tree")
    if compare:
        request.refuse_second_outcome("with --compare, since only a single tree takes it")
    parameters = treating.parameters(settings.parameters(), columns, answering, label)
    wanted = answering.request(label)
    if wanted and wanted.costs and settings.model == "tree":
        parameters["costs"] = wanted.costs

    from bocage.cli.delivery import check_outputs, deliver
    from bocage.cli.leaks import with_score_without_leaks
    from bocage.cli.source import open_source
    from bocage.cli.training import tell_too_few_rows
    from bocage.data.dataset import Dataset
    from bocage.engine.runtime.threads import ThreadBudget
    from bocage.study.base.result import Style
    from bocage.study.base.style import overridden, with_style
    from bocage.study.compare.rivals import with_rivals
    from bocage.task.selection import task_for

    check_outputs(outputs, settings.model, inputs=[file, test])
    with working(), naming_options(settings.options() | DECISION_FLAGS | EFFECT_FLAGS):
        if cluster.serves(file, reading) and (outputs.report or compare):
            option = "--report" if outputs.report else "--compare"
            raise BocageError(f"{option} needs the rows on one machine. Leave it out, or fit a sample.")
        with open_source([file, test], reading, cluster, outputs.paths) as source:
            threads = ThreadBudget.of(settings.threads or -1)
            training = source.prepare(file, request, holdout, settings.seed, threads)
            if settings.objective and not training.classify:
                raise BocageError("--objective is for classes, and this target is a number. Leave it out.")
            style, task = display.style_for(training.frame.columns), None
            decision = None
            # What names a class is settled first, so that a long fit is not lost to a typing mistake.
            if label is not None or any(
                (order, wanted, settings.monotonic, settings.class_weight, display.name)
            ):
                data = source.outline(training)
                task = task_for(data.target).following(label)
                task = task.in_order(split_names(order)) if order else task
                parameters |= settings.for_task(task, data.schema.names)
                decision = wanted.decision_for(task) if wanted else None
                overridden(Style(), data.schema, task, **style)
            parameters["categorical_features"] = training.categorical or None
            fitted = source.fit(settings.model, training, parameters).with_facts(**training.record)
            fitted = with_style(fitted.with_target(task.target) if task else fitted, **style)
            if settings.prunes_by_validation and not columns.treatment:
                tell_too_few_rows(fitted, training)
            fitted = with_score_without_leaks(fitted, source, training, parameters)
            if isinstance(training.data, Dataset):
                fitted = with_rivals(fitted, training.data)
            if decision:
                fitted = source.decide(fitted.deciding(decision), training)
            held_out = training.held_out
            if test:
                held_out = source.unseen(fitted, training, source.labelled(fitted, test, outputs.by))
            description = deliver(fitted, source, training.frame, held_out, outputs, style)
            comparison = _compared(fitted, training.frame, style) if compare else None
    told = ("identifiers", "leaks", "skill_without_leaks", "cluster")
    facts = {key: fact for key, fact in fitted.record.items() if key in told}
    emit(description, json, **facts, **({"comparison": comparison.to_dict()} if comparison else {}))
    if comparison and not json:
        print(f"\n{comparison}")


def _compared(model: "Model", rows: Any, style: dict[str, Any]) -> "Comparison":
    from bocage.study.compare.comparison import compare, other_families

    return compare([model, *other_families(model)], rows, baselines=["linear"], **style)

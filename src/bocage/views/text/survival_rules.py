"""A survival tree's rules, from the highest risk down. Each is written above its figures."""

from typing import Any

from bocage.study.survival import SurvivalRule, SurvivalRules
from bocage.views.language.phrases import clauses, phrase, rule_phrase
from bocage.views.language.survival import FigureText, PrognosisWriter
from bocage.views.language.wording import Wording
from bocage.views.text.grid import grid
from bocage.views.text.survival_description import figure_lines, head_lines, prognosis_columns
from bocage.views.text.wrapping import WIDTH, paragraph, wrap_clauses

_MARGIN = " " * 6


def shown_leaves(rules: SurvivalRules, most: int | None) -> list[SurvivalRule]:
    """Both ends of the ranking."""
    leaves = list(rules.leaves)
    if most is not None and len(leaves) > most:
        del leaves[(most + 1) // 2 : len(leaves) - most // 2]
    return leaves


def title(rules: SurvivalRules, words: Wording) -> str:
    count = words.say_count("{count} rule", "{count} rules", len(rules))
    return words.say("{rules} for {target}, by risk", rules=count, target=words.name(rules.task.target.name))


def render(rules: SurvivalRules, words: Wording) -> str:
    writer, shown = PrognosisWriter(rules.task, rules.horizon, words), shown_leaves(rules, rules.max_rules)
    listed, has_risk = [*shown, *[rules.overall] * (len(rules) > 1)], rules.provenance == "both"

    def block(leaf: SurvivalRule) -> list[list[str]]:
        risk, nothing = [FigureText(writer.ratio(leaf.risk))] * has_risk, [FigureText("")] * has_risk
        if leaf.supplied is None:
            return figure_lines([FigureText(""), *risk, *writer.figures(leaf.training)])
        source = FigureText(words.say("supplied") + " !" * leaf.contradicted)
        own = figure_lines([FigureText(words.say("training")), *risk, *writer.figures(leaf.training)])
        return own + figure_lines([source, *nothing, *writer.figures(leaf.supplied)])

    heads = head_lines(["", *[words.say("risk")] * has_risk, *writer.heads])
    blocks = [heads, *map(block, listed)]
    figures = iter(grid([row for rows in blocks for row in rows]).split("\n"))
    lines = [_MARGIN + next(figures) for _ in heads]
    for leaf, rows in zip(listed, blocks[1:], strict=True):
        parts = clauses([phrase(condition, words) for condition in leaf.rule], words)
        first, *others = wrap_clauses(parts, WIDTH - len(_MARGIN))
        lines += [f"{leaf.node or '':>4}  {first}", *(_MARGIN + line for line in others)]
        lines += [_MARGIN + next(figures) for _ in rows]
    notes = [writer.key(has_risk), *notes_of(rules, len(shown), words)]
    return "\n\n".join([title(rules, words), "\n".join(lines), "\n".join(map(paragraph, notes))])


def notes_of(rules: SurvivalRules, n_shown: int, words: Wording) -> list[str]:
    notes = [words.say("Under each figure is its 95% interval, which allows for the search.")]
    if n_shown < len(rules):
        notes.append(
            words.say("Showing {shown} of {count} rules.", shown=n_shown, count=words.count(len(rules)))
        )
    if rules.overall.supplied is None:
        return notes
    notes.append(
        words.say("Supplied rows have hazard ratios among themselves, so only survival is compared.")
    )
    count = sum(leaf.contradicted for leaf in rules.leaves)
    some = words.say_count(
        "! The supplied rows contradict {count} rule: the two intervals do not meet.",
        "! The supplied rows contradict {count} rules: the two intervals do not meet.",
        count,
    )
    notes.append(some if count else words.say("The supplied rows contradict no rule."))
    if rules.overall.contradicted and len(rules) > 1:
        notes.append(words.say("! Taken together, the supplied rows differ from the training rows."))
    return notes


def columns(rules: SurvivalRules, words: Wording) -> dict[str, Any]:
    leaves = rules.leaves
    table: dict[str, Any] = {
        "leaf": [leaf.node for leaf in leaves],
        "rule": [rule_phrase(leaf.rule, words, most_listed=2**31) for leaf in leaves],
        "risk": [leaf.risk for leaf in leaves],
        "horizon": [rules.horizon] * len(leaves),
    }
    table |= prognosis_columns([leaf.training for leaf in leaves], "training_")
    if supplied := [leaf.supplied for leaf in leaves if leaf.supplied]:
        table |= prognosis_columns(supplied, "supplied_")
        table["contradicted"] = [leaf.contradicted for leaf in leaves]
    return table


def file_headers(words: Wording) -> dict[str, str]:
    """What a file of rules calls each of the `columns`. In English, it is their own names."""
    figures = {"rows": words.say("rows"), "events": words.say("events")}
    named = {
        "hazard_ratio": words.say("hazard_ratio"),
        "median": words.say("median"),
        "survival": words.say("survival"),
    }
    for name, text in named.items():
        figures |= {
            name: text,
            f"{name}_low": f"{text}_{words.say('low')}",
            f"{name}_high": f"{text}_{words.say('high')}",
        }
    return {
        "leaf": words.say("leaf"),
        "rule": words.say("rule"),
        "risk": words.say("risk"),
        "contradicted": words.say("contradicted"),
        **{f"training_{name}": words.say("training_{figure}", figure=text) for name, text in figures.items()},
        **{f"supplied_{name}": words.say("supplied_{figure}", figure=text) for name, text in figures.items()},
    }

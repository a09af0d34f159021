"""The name of what a model outputs, before its link."""

from bocage.data.schema import Label, Target
from bocage.model.ensemble import Link
from bocage.views.language.wording import Wording


def scale_name(target: Target, link: Link, label: Label | None, words: Wording) -> str:
    """`label` is one class, or None for all of them."""
    name = words.name(target.name)
    if target.classes is None:
        return words.say("logarithm of {target}", target=name) if link == "exp" else name
    if label is None and link == "identity":
        return words.say("probability of each class of {target}", target=name)
    if label is None:
        return words.say("score of each class of {target}, before softmax", target=name)
    fields = {"target": name, "label": words.label(label)}
    if link == "identity":
        return words.say("probability that {target} is {label}", **fields)
    if link == "logistic":
        return words.say("log-odds that {target} is {label}", **fields)
    return words.say("score that {target} is {label}, before softmax", **fields)

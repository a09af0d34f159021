"""The place where the pickle of a tree distilled by version 0.1 looks for its Style."""

from bocage.study.base.result import Style as Style

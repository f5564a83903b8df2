"""Prints the package's public names, and each parameter with its place and default."""

import inspect

import xplainer
from xplainer._run import Run


def describe(name, thing):
    print(name)
    try:
        parameters = inspect.signature(thing).parameters.values()
    except (TypeError, ValueError):  # a constant, or written in C
        parameters = ()
    for place, parameter in enumerate(parameters):
        position = place if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD else "any"
        print(f"{name}({parameter.replace(annotation=parameter.empty)}) at {position}")
    for member, value in sorted(vars(thing).items()) if inspect.isclass(thing) else ():
        if not member.startswith("_"):
            describe(f"{name}.{member}", value)


for public in [*xplainer.__all__, "open", "KerasCallback"]:
    describe(public, getattr(xplainer, public))
describe("open()", Run)

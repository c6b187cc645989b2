"""Makes the reference show the signatures that users call, where the source alone would show others."""

import griffe

# Functions return these. Their constructors take private parts.
RESULTS = ("DecisionRule", "RejectCurve", "densities.Design")


class PublicSignatures(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **_: object) -> None:
        for name in RESULTS:
            del pkg.modules_collection[pkg[name].canonical_path].members["__init__"]

        # A class's signature is read from `__init__` alone.
        matrix = pkg["_metrics.matrix.ConfusionMatrix"]
        matrix.set_member("__init__", griffe.Function("__init__", parameters=matrix["__new__"].parameters))

        # `name = _strategy(module.name)` hides the first parameter, and returns a strategy for the result.
        strategies = pkg["testing.strategies"]
        for name, member in list(strategies.members.items()):
            if not member.is_alias and member.is_attribute and str(member.value).startswith("_strategy("):
                build = strategies[str(member.value.arguments[0])]
                public = griffe.Function(
                    name,
                    parameters=griffe.Parameters(*list(build.parameters)[1:]),
                    docstring=build.docstring,
                )
                strategies.set_member(name, public)

"""All that an imputer knows after a fit, and its form in a pickle."""

from typing import Any, NamedTuple, Self

from urwald import _core
from urwald._core.model import Feature, FeatureKind
from urwald._core.neighbors import Imputation, Imputer
from urwald._fills import Decoder
from urwald._tables import TableReader


class ImputerModel(NamedTuple):
    """The core's imputer, with the means to read tables for it and to write its answers."""

    imputer: Imputer
    reader: TableReader
    decoders: list[Decoder]

    def state(self, threads: int) -> dict[str, Any]:
        """The model as built-in values, arrays and values of the user's table."""
        state = self.imputer.state()
        return state | {
            "method": state["method"].name,
            "features": [(f.name, f.kind.name, f.levels, f.type) for f in state["features"]],
            "forests": [
                None if forest is None else _core.io.to_bytes(forest, threads)
                for forest in state["forests"]
            ],
            "decoders": [(d.levels, d.step, d.example) for d in self.decoders],
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], threads: int) -> Self:
        """The model that gave this state. Raises ValueError if its parts do not fit together."""
        try:
            features = [
                Feature(name, FeatureKind[kind], levels, type_name)
                for name, kind, levels, type_name in state["features"]
            ]
            forests = [
                None if data is None else _core.io.from_bytes(data, threads)
                for data in state["forests"]
            ]
            parts = {
                "method": Imputation[state["method"]],
                "features": features,
                "forests": forests,
            }
            imputer = Imputer.from_state(state | parts)
            decoders = _decoders(features, state["decoders"])
        except (KeyError, RuntimeError, TypeError) as error:  # A failed cast is a RuntimeError.
            raise ValueError(f"the imputer's state is damaged: {error!r}") from error
        return cls(imputer, TableReader(features), decoders)


def _decoders(features: list[Feature], stored: list[tuple[Any, int, Any]]) -> list[Decoder]:
    sizes = [None if f.kind is FeatureKind.numeric else len(f.levels) for f in features]
    if sizes != [None if levels is None else len(levels) for levels, *_ in stored]:
        raise ValueError("the imputer's state is damaged: the values do not fit the levels")
    return [Decoder(f.type, *fields) for f, fields in zip(features, stored, strict=True)]

"""Ask/tell optimization of things that are expensive to evaluate."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from askeval import characterization as characterization
    from askeval import landscape as landscape
    from askeval import problems as problems
    from askeval.core.algorithm import ALGORITHMS as ALGORITHMS
    from askeval.core.algorithm import Algorithm as Algorithm
    from askeval.core.algorithm import Options as Options
    from askeval.core.algorithm import Results as Results
    from askeval.core.batch import Batch as Batch
    from askeval.core.best import Solution as Solution
    from askeval.core.errors import AskevalError as AskevalError
    from askeval.core.errors import UnavailableError as UnavailableError
    from askeval.core.optimizer import Optimizer as Optimizer
    from askeval.core.settings import Settings as Settings
    from askeval.report.study import Report as Report
    from askeval.service.client import connect as connect
    from askeval.study.database import Database as Database
    from askeval.study.minimize import Result as Result
    from askeval.study.minimize import minimize as minimize
    from askeval.study.reader import Reader as Reader

# Each name is imported when first used, so that the command line starts at once.
_MODULES = {
    "ALGORITHMS": "core.algorithm",
    "Algorithm": "core.algorithm",
    "AskevalError": "core.errors",
    "Batch": "core.batch",
    "Database": "study.database",
    "Optimizer": "core.optimizer",
    "Options": "core.algorithm",
    "Reader": "study.reader",
    "Results": "core.algorithm",
    "Report": "report.study",
    "Result": "study.minimize",
    "Settings": "core.settings",
    "Solution": "core.best",
    "UnavailableError": "core.errors",
    "connect": "service.client",
    "minimize": "study.minimize",
}
_PACKAGES = ("characterization", "landscape", "problems")


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*_MODULES, *_PACKAGES]

"""The names that the package gives."""

from . import metrics
from ._errors import (
    DamageError,
    Error,
    FailedAnswerError,
    InputError,
    LimitError,
    Notice,
    ResourceError,
    ThresholdError,
    TraceWarning,
    UsageError,
)
from ._events import Events
from ._plots import plot_bar_metrics, plot_scaling_metrics
from ._runtime import Runtime, get_default_runtime, set_default_runtime
from ._scaling import parallel_efficiency, parallel_speedup
from ._statistics import Statistics, StatisticsAggregator, StatisticsAggregatorUtility
from ._study import Study
from ._table import Answer, Table
from ._timers import TimerProfile
from ._trace import Losses, Trace, open
from .metrics import Metric

__all__ = [
    "Answer",
    "DamageError",
    "Error",
    "Events",
    "FailedAnswerError",
    "InputError",
    "LimitError",
    "Losses",
    "Metric",
    "Notice",
    "ResourceError",
    "Runtime",
    "Statistics",
    "StatisticsAggregator",
    "StatisticsAggregatorUtility",
    "Study",
    "Table",
    "ThresholdError",
    "TimerProfile",
    "Trace",
    "TraceWarning",
    "UsageError",
    "get_default_runtime",
    "metrics",
    "open",
    "parallel_efficiency",
    "parallel_speedup",
    "plot_bar_metrics",
    "plot_scaling_metrics",
    "set_default_runtime",
]

"""What a timer profile measures. Times are across ranks, of each rank's total in a region."""

from __future__ import annotations


class Metric(str):
    """It equals its key, by default its name. So `profile[tavg]` and `profile["tavg"]` are the same."""

    name: str
    unit: str
    description: str

    def __new__(cls, name: str, unit: str, description: str, key: str | None = None) -> Metric:
        if not name.strip() or not description.strip():
            raise ValueError("a metric needs a name and a description")
        metric = super().__new__(cls, key or name)
        metric.name, metric.unit, metric.description = name, unit, description
        return metric

    @property
    def units(self) -> str:
        """The unit, under the name that xarray and access-profiling use."""
        return self.unit

    def __reduce__(self) -> tuple[type[Metric], tuple[str, str, str, str]]:
        return Metric, (self.name, self.unit, self.description, str(self))


tavg = Metric("average time", "s", "The mean of the ranks' times", "tavg")
tmed = Metric("median time", "s", "The median of the ranks' times", "tmed")
tstd = Metric("time deviation", "s", "The standard deviation of the ranks' times", "tstd")
tmax = Metric("maximum time", "s", "The slowest rank's time", "tmax")
pemax = Metric("slowest rank", "dimensionless", "The rank that took the maximum time", "pemax")
tmin = Metric("minimum time", "s", "The fastest rank's time", "tmin")
pemin = Metric("fastest rank", "dimensionless", "The rank that took the minimum time", "pemin")
count = Metric("calls", "dimensionless", "How often the region was entered, as the log gives it", "count")

ALL = (tavg, tmed, tstd, tmax, pemax, tmin, pemin, count)


def as_metric(metric: object) -> Metric:
    """Takes a key too, and any object with `name`, `units` and `description`, as access-profiling's have."""
    if isinstance(metric, Metric):
        return metric
    if not isinstance(metric, str):
        try:
            return Metric(metric.name, str(metric.units), metric.description)  # type: ignore[attr-defined]
        except AttributeError:
            raise TypeError(f"{metric!r} is no metric") from None
    if metric not in ALL:
        raise ValueError(f"there is no metric {metric!r}; the metrics are {', '.join(ALL)}")
    return ALL[ALL.index(metric)]

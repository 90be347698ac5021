"""The result of a simulation."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import inf, nan
from typing import Any, Self

import numpy as np

from mdp_engine.api.results.result import PlotAxes, Result
from mdp_engine.model.model import Model
from mdp_engine.model.stages import reward_range
from mdp_engine.render import plots
from mdp_engine.render.blocks import Block, Heading, Table, View
from mdp_engine.render.episodes import episode_table
from mdp_engine.render.histogram import bars
from mdp_engine.render.numbers import counted, fixed, json_number, json_numbers
from mdp_engine.render.tables import MOST_ROWS, omission
from mdp_engine.simulation.moments import Moments
from mdp_engine.simulation.playing import Episodes
from mdp_engine.support.arrays import Indices, Number, Numbers
from mdp_engine.support.statistics import margin_of


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Result):
    model: Model
    episodes: Episodes
    exact: Moments
    episode_length: int
    seed: int
    is_optimal: bool
    episode: int | None
    """The one that is shown step by step, counting from 1."""
    outcomes: Indices
    """(steps, stages): its outcomes, among `outcomes_to_play`."""
    failure: str
    """Why the policy, or the opponent's, is not proven to be the best."""

    @cached_property
    def returns(self) -> Numbers:
        """Of an episode that was cut off, what it had earned. Under `average`, the reward per step."""
        returns = self.episodes.returns
        return returns / self.episode_length if self.model.goal.is_average else returns

    @cached_property
    def mean(self) -> float:
        return float(self.returns.mean())

    @cached_property
    def sd(self) -> float:
        """NaN for a single run."""
        return float(self.returns.std(ddof=1)) if len(self.returns) > 1 else nan

    @cached_property
    def confidence_interval(self) -> tuple[float, float]:
        """For the mean, at 95%, by Student's t. It allows for whatever cut-off episodes could still earn."""
        count = len(self.returns)
        reach = float(margin_of(np.array(self.sd), count))
        least, most = (self.cut_off / count * amount for amount in self._still_to_come)
        return self.mean - reach + least, self.mean + reach + most

    @cached_property
    def _still_to_come(self) -> tuple[float, float]:
        """Bounds on what an episode that was cut off would have added to its return."""
        if not self.cut_off or self.model.goal.is_average:
            return 0.0, 0.0
        discount, horizon = float(self.model.discount), self.model.goal.horizon
        steps = inf if horizon is None else horizon - self.episode_length
        weight = min(steps, discount**self.episode_length / (1 - discount) if discount < 1 else inf)
        least, most = reward_range(self.model)
        return least * weight if least < 0 else 0.0, most * weight if most > 0 else 0.0

    @property
    def exact_mean(self) -> Number:
        """Of episodes that are never cut off. NaN where undetermined."""
        return self.exact.mean

    @property
    def exact_sd(self) -> float:
        """NaN where the mean is not finite, and under `average`."""
        return self.exact.sd

    @cached_property
    def cut_off(self) -> int:
        """How many episodes were stopped at `episode_length`."""
        return int(self.episodes.cut_off.sum())

    @property
    def summary(self) -> str:
        best = "a policy not proven optimal" if self.failure else "the optimal policy"
        policy = best if self.is_optimal else "the policy given"
        played = f"{counted(len(self.returns), 'episode')} of {policy}"
        steps = counted(int(self.episodes.steps.sum()), "step")
        return f"{self.model.name}: {played}, {steps}, seed {self.seed}.{self._caveat()}"

    def _caveat(self) -> str:
        steps = counted(self.episode_length, "step")
        if self.model.goal.is_average:
            return f" A return is the reward per step over {steps}; the exact mean is that of the long run."
        if not self.cut_off:
            return ""
        verb = "was" if self.cut_off == 1 else "were"
        cut = f" {self.cut_off:,} {verb} cut off after {steps} (--episode-length)"
        if self.model.discount == 1:
            return (
                f"{cut}: the sample counts what they had earned by then, the exact figures all that follows."
            )
        return f"{cut}, with at most {max(map(abs, self._still_to_come)):.2g} still to come."

    @property
    def _measure(self) -> str:
        if self.model.goal.is_average:
            return f"{self.model.goal.payment} per step"
        return "return" if self.model.goal.sense > 0 else "cost"

    def streamed_fields(self) -> dict[str, Any]:
        def if_any(number: float) -> float | str | None:
            return None if number != number else json_number(number)

        fields = {
            "runs": len(self.returns),
            "seed": self.seed,
            "mean": json_number(self.mean),
            "sd": if_any(self.sd),
            "confidence_interval": [if_any(end) for end in self.confidence_interval],
            "exact_mean": json_number(self.exact_mean, self.model.exact),
            "exact_sd": if_any(self.exact_sd),
            "episode_length": self.episode_length,
            "cut_off": self.cut_off,
            "mean_steps": float(self.episodes.steps.mean()),
            "returns": json_numbers(self.returns),
        }
        if self.episode:
            table = episode_table(self.model, self.outcomes)
            names = [heading.replace(" ", "_") for heading in table.header]
            columns = (json_numbers(own) if isinstance(own, np.ndarray) else own for own in table.columns)
            fields["episode"] = [dict(zip(names, step, strict=True)) for step in zip(*columns, strict=True)]
        return fields

    def csv_table(self) -> Table:
        numbers, cut_off = np.arange(1, len(self.returns) + 1), self.episodes.cut_off.astype(int)
        header = ["episode", "return", "steps", "cut_off"]
        return Table(header, [numbers, self.returns, self.episodes.steps, cut_off])

    def digest(self) -> Table:
        low, high = self.confidence_interval
        figures: dict[str, Any] = {
            "runs": len(self.returns),
            "mean": self.mean,
            "95% from": low,
            "95% to": high,
            "exact mean": self.exact_mean,
            "sd": self.sd,
            "exact sd": self.exact_sd,
            "cut off": self.cut_off,
        }
        return Table(["statistic", "value"], [list(figures), np.array(list(figures.values()), object)])

    def details(self, view: View) -> Iterator[Block]:
        if self.episode:
            shown = len(self.outcomes) if view.everything else min(len(self.outcomes), MOST_ROWS)
            ending = ", cut off" if self.episodes.cut_off[self.episode - 1] else ""
            yield episode_table(self.model, self.outcomes[:shown], f"Episode {self.episode}{ending}")
            yield from omission(shown, len(self.outcomes), "steps")
        yield Heading(f"Episodes by {self._measure}")
        yield bars(self.returns, view.digits)

    def blocks(self, view: View) -> Iterator[Block]:
        def text(number: Number) -> str:
            return "-" if number != number else fixed(number, view.digits)

        yield from self.details(view)
        interval = " to ".join(map(text, self.confidence_interval)) if len(self.returns) > 1 else "-"
        sampled = [text(self.mean), text(self.sd), interval]
        exact = [fixed(self.exact_mean, view.digits), text(self.exact_sd), ""]
        names = ["mean", "standard deviation", "95% interval of the mean"]
        yield Table(["", "sampled", "exact"], [names, sampled, exact], is_grid=True)
        yield self.summary

    def draw(self, axes: PlotAxes) -> None:
        self.draw_together(axes, {"": self})

    @classmethod
    def draw_together(cls, axes: PlotAxes, results: Mapping[str, Self]) -> None:
        samples = [(name, own.returns, float(own.exact_mean), own.cut_off) for name, own in results.items()]
        first = next(iter(results.values()))
        plots.returns.draw_histograms(axes, samples, first.model.name, first._measure)

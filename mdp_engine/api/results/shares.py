"""A rank's share of a solution or an evaluation: the usual result, with whatever sums it up pooled."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mdp_engine.api.results.evaluation import Evaluation, Losses
from mdp_engine.api.results.solution import Solution
from mdp_engine.api.results.tabulated import Tabulated
from mdp_engine.model.layout import NO_STATE, Layout
from mdp_engine.model.shares import MOST_SHOWN, Share
from mdp_engine.render import tables
from mdp_engine.render.blocks import Table, View
from mdp_engine.support.arrays import Indices
from mdp_engine.support.limits import USUAL_LIMITS, Limits
from mdp_engine.support.ranks import Ranks


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ShareOfResult(Tabulated):
    """Every rank must call a method at the same time, unless its result is already cached."""

    share: Share
    ranks: Ranks

    def _in_all(self, own: Any) -> Any:
        return self.ranks.total(0 if self.share.span.is_spare else own)

    @property
    def _usual_limits(self) -> Limits:
        return Limits(states=USUAL_LIMITS.states * self.ranks.count)

    def _first_step(self) -> Table:
        with self.ranks.agreeing():
            return super()._first_step()

    def _shown(self, view: View) -> tuple[Indices, Layout | None]:
        share, (first, stop, _), start = self.share, self.share.span, self.model.start
        starts = np.concatenate(self.ranks.gathered(start.states[:1] + first)) if start else np.zeros(0, int)
        states = tables.sampled_states(share.whole_count, starts, view)
        layout = share.whole_layout() if share.whole_layout and share.whole_count <= MOST_SHOWN else None
        if layout := tables.grid_layout(replace(self.model, make_layout=lambda: layout), view):
            is_own, others = (layout.cells >= first) & (layout.cells < stop), layout.cells.clip(max=NO_STATE)
            layout = replace(layout, cells=np.where(is_own, layout.cells - first, others))
        return states[(states >= first) & (states < stop)] - first, layout


class ShareOfSolution(ShareOfResult, Solution):
    pass


class ShareOfEvaluation(ShareOfResult, Evaluation):
    @cached_property
    def mistakes(self) -> Indices:
        """Where every step costs something, a loop that never ends has an action that is provably worse."""
        return self._states_taking(self.answer.policy.support & ~self.best.answer.optimal)

    @property
    def _losses(self) -> Losses:
        everyone = self.ranks.gathered(own := super()._losses)
        return max(everyone, key=lambda losses: losses.most)._replace(states=self._in_all(own.states))

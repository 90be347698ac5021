"""Joins a table of transitions with what was given beside it: rewards, a goal and a start."""

from dataclasses import replace

from mdp_engine.readers.courses.long_form import LongForm
from mdp_engine.readers.courses.reward_tables import reward_grids, with_rewards_of
from mdp_engine.readers.listing import Listing
from mdp_engine.readers.text.located import Source
from mdp_engine.readers.text.rewritten import Origin, Rearranged
from mdp_engine.readers.world import Settings


def with_all_beside(
    listing: Listing, form: LongForm, rewards: Source | None, settings: Settings
) -> tuple[Listing, LongForm]:
    """The form's source gains the second file's titles as comments, since they may state the goal."""
    start = sorted({listing.states.index(name, form.source.position()) for name in form.start})
    listing = replace(listing, goal={**listing.goal, **form.goal}, start=start or listing.start)
    if form.rewards:
        listing = with_rewards_of(form.rewards, listing, settings)
    if rewards is None:
        return listing, form
    grids, remarks = reward_grids(rewards, listing, settings.column)
    listing, source = with_rewards_of(grids, listing, settings), form.source
    if remarks:
        text = "\n".join([source.text, *(f"# {row.text}" for row in remarks)])
        own = (Origin(source, line + 1) for line in range(len(source.lines)))
        source = Rearranged(source.file, text, origins=[*own, *(row.origin for row in remarks)])
    return listing, form._replace(source=source)

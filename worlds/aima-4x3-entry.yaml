kind: grid
description: The 4x3 world with rewards paid on entering a cell, as in Russell and Norvig's 4th edition.
convention: entry
map: |
  .  .  .  +1
  .  #  .  -1
  S  .  .  .
step_reward: -0.04
slip: {left: 0.1, right: 0.1}

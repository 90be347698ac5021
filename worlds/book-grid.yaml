kind: grid
description: The 4x3 world with exits and a discount, in the style of Berkeley's CS188.
params: {living_reward: 0, noise: 0.2}
convention: exit
coordinates: berkeley
discount: 0.9
moves: {north: [0, 1], west: [-1, 0], south: [0, -1], east: [1, 0]}
map: |
  .  .  .  +1
  .  #  .  -1
  S  .  .  .
step_reward: living_reward
slip: noise

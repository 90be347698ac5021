kind: grid
description: A near exit, a far one and a cliff, in the style of Berkeley's CS188. Vary the discount and the noise.
params: {living_reward: 0, noise: 0.2}
convention: exit
coordinates: berkeley
discount: 0.9
moves: {north: [0, 1], west: [-1, 0], south: [0, -1], east: [1, 0]}
map: |
  .    .    .    .    .
  .    #    .    .    .
  .    #    +1   #    +10
  S    .    .    .    .
  -10  -10  -10  -10  -10
step_reward: living_reward
slip: noise

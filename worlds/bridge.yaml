kind: grid
description: A narrow bridge between a small prize and a large one, in the style of Berkeley's CS188.
convention: exit
coordinates: berkeley
discount: 0.9
moves: {north: [0, 1], west: [-1, 0], south: [0, -1], east: [1, 0]}
map: |
  #  -50  -50  -50  #
  2   S    .    .   20
  #  -50  -50  -50  #
step_reward: -0.1
slip: 0.05

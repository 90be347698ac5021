kind: grid
description: A grid with two rewarding jumps (Sutton and Barto, example 3.5). Walking off the edge costs 1.
discount: 0.9
convention: entry
coordinates: matrix
map: |
  . A . B .
  . . . . .
  . . . b .
  . . . . .
  . a . . .
legend:
  A: {reward: 10, jump: a}
  B: {reward: 5, jump: b}
  a: {}
  b: {}
bump_reward: -1

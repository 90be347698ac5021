kind: grid
description: A maze whose only reward is at the goal (Sutton and Barto, example 8.1).
discount: 0.95
convention: entry
coordinates: matrix
map: |
  . . . . . . . # 1
  . . # . . . . # .
  S . # . . . . # .
  . . # . . . . . .
  . . . . . # . . .
  . . . . . . . . .

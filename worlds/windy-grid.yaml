kind: rules
description: Cross a grid while a wind pushes you upwards (Sutton and Barto, example 6.5; gusts=2/3 is exercise 6.10's wind).
params:
  wind: [0, 0, 0, 1, 1, 1, 2, 2, 1, 0]   # for each column
  gusts: 0                               # the chance that a wind is one stronger or one weaker
  moves: {up: [-1, 0], down: [1, 0], left: [0, -1], right: [0, 1]}
variables:
  row: 0..6
  column: 0..len(wind) - 1
states: all
start: {row: 3, column: 0}
terminal: row == 3 and column == 7
actions:
  go:
    args:
      way: [up, down, left, right]
    draw:
      gust: {-1: gusts / 2, 0: 1 - gusts, 1: gusts / 2}
    let:
      push: wind[column] + gust if wind[column] > 0 else 0
    reward: -1
    next:
      row: clip(row + moves[way][0] - push, 0, 6)
      column: clip(column + moves[way][1], 0, len(wind) - 1)

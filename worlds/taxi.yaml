kind: rules
description: Fetch a passenger from one of four stands and drive them to another (Dietterich's taxi, as in Gymnasium).
params:
  stands: {R: [0, 0], G: [0, 4], Y: [4, 0], B: [4, 3]}      # [row, column]
  walls: [[0, 1], [1, 1], [3, 0], [3, 2], [4, 0], [4, 2]]   # each on the east side of its cell
variables:
  row: 0..4
  column: 0..4
  passenger: [R, G, Y, B, aboard]
  destination: [R, G, Y, B]
states: all
start:
  - draw:
      y: uniform(0, 4)
      x: uniform(0, 4)
      origin: uniform(stands)
      goal: {R: (origin != R) / 3, G: (origin != G) / 3, Y: (origin != Y) / 3, B: (origin != B) / 3}
    next: {row: y, column: x, passenger: origin, destination: goal}
let:
  here: [row, column]
actions:
  south:
    reward: -1
    next:
      row: min(row + 1, 4)
  north:
    reward: -1
    next:
      row: max(row - 1, 0)
  east:
    reward: -1
    next:
      column: column if here in walls else min(column + 1, 4)
  west:
    reward: -1
    next:
      column: column if [row, column - 1] in walls else max(column - 1, 0)
  pickup:
    let:
      boards: passenger != aboard and here == stands[passenger]
    reward: -1 if boards else -10
    next:
      passenger: aboard if boards else passenger
  dropoff:
    let:
      leaves: passenger == aboard and any(here == stands[stand] for stand in stands)
      arrives: leaves and here == stands[destination]
      stand: R if here == stands[R] else G if here == stands[G] else Y if here == stands[Y] else B
    reward: 20 if arrives else -1 if leaves else -10
    end: arrives
    next:
      passenger: stand if leaves else passenger

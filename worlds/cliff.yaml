kind: grid
description: Cliff walking (Sutton and Barto, example 6.6). A fall costs 100 and leads back to the start.
convention: entry
coordinates: matrix
map: |
  ............
  ............
  ............
  SCCCCCCCCCCG
legend:
  C: {reward: -100, teleport: S}
  G: {terminal: true}
step_reward: -1

kind: grid
description: Gymnasium's slippery 4x4 FrozenLake. A value is the chance of reaching the goal.
convention: entry
coordinates: index
map: |
  SFFF
  FHFH
  FFFH
  HFFG
legend:
  F: {}
  H: {terminal: true}
  G: {terminal: true, reward: 1}
slip: 2/3

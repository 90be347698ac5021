kind: table
description: A treasure hunt of this project's own, where chance decides where a path leads.
params: {living_reward: -0.04}
states:
  Gate:
    reward: living_reward
    actions:
      Blue: {to: {Old_Mill: 0.7, Gate: 0.3}}
      Red: {to: {Rose Garden: 0.6, Swamp: 0.4}}
  Old_Mill:
    reward: living_reward
    actions:
      Blue: {to: {Tower: 0.5, Gate: 0.3, Pit: 0.2}}
      Red: {to: {Rose Garden: 0.9, Old_Mill: 0.1}}
  Rose Garden:
    reward: living_reward
    actions:
      Blue: {to: {Tower: 0.8, Swamp: 0.2}}
      Red: {to: Gate}
      Green: {to: {Chest: 0.55, Pit: 0.45}}
  Swamp:
    reward: living_reward
    actions:
      Blue: {to: {Swamp: 0.5, Gate: 0.5}}
      Red: {to: {Pit: 0.1, Old_Mill: 0.9}}
  Tower:
    reward: living_reward
    actions:
      Blue: {to: {Chest: 0.9, Pit: 0.1}}
      Red: {to: {Chest: 0.4, Rose Garden: 0.6}}
  Chest: {terminal: true, reward: 1}
  Pit: {terminal: true, reward: -1}

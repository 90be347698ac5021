kind: table
description: A treasure hunt of this project's own, where every door leads to one room.
params: {living_reward: -0.04}
states:
  1:
    reward: living_reward
    actions:
      Blue: {to: 2}
      Red: {to: 3}
  2:
    reward: living_reward
    actions:
      Blue: {to: 4}
      Red: {to: 1}
      Green: {to: 7}
  3:
    reward: living_reward
    actions:
      Blue: {to: 3}
      Red: {to: 5}
  4:
    reward: living_reward
    actions:
      Blue: {to: 6}
      Red: {to: 2}
  5:
    reward: living_reward
    actions:
      Blue: {to: 7}
      Red: {to: 1}
  6: {terminal: true, reward: 1}
  7: {terminal: true, reward: -1}

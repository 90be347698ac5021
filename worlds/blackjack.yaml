kind: rules
description: Blackjack for one. Stopping pays your total, going over the limit pays nothing, and an ace is 1.
params: {limit: 21, living_reward: 0}
variables:
  total: 0..limit
start: {total: 0}
actions:
  stop: {reward: total, end: true}
  draw:
    draw:
      card: {1..9: 1/13, 10: 4/13}
    reward: living_reward
    end: total + card > limit
    next: {total: total + card}

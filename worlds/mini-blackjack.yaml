kind: rules
description: Blackjack small enough to solve by hand, with cards of 2, 3 and 4 and a limit of 6.
discount: 0.9
variables:
  total: 0..6
start: {total: 0}
actions:
  draw:
    draw:
      card: uniform(2, 4)
    end: total + card > 6
    next: {total: total + card}
  stop: {reward: total, end: true}

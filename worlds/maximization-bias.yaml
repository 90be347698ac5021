kind: rules
description: Going left leads to many noisy bets that each lose 0.1 on average (after Sutton and Barto, example 6.7).
params: {bets: 10, mean: -0.1}
variables:
  place: [A, B]
start: {place: A}
actions:
  left: {when: place == A, next: {place: B}}
  right: {when: place == A, end: true}
  bet:
    args: {which: 1..bets}
    when: place == B
    draw: {heads: 'binomial(16, 1/2)'}
    reward: mean + (heads - 8) / 2   # nearly normal, with a standard deviation of 1
    end: true

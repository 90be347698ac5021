kind: table
description: A walk with no choices, which pays 1 for leaving by the right (Sutton and Barto, example 6.2).
start: C
states:
  A: {outcomes: [{end: true, p: 1/2}, {to: B, p: 1/2}]}
  B: {to: [A, C]}
  C: {to: [B, D]}
  D: {to: [C, E]}
  E: {outcomes: [{to: D, p: 1/2}, {end: true, p: 1/2, reward: 1}]}

kind: rules
description: Two parts that wear as gamma processes and share a set-up cost (after van Noortwijk, 2009).
discount: 0.97
objective: minimize
params: {n: 30, levels: 'linspace(0, 10, n + 1)', set_up: 20, part: 10, failure: 150}
variables: {first: 0..n, second: 0..n}
actions:
  replace:
    args: {one: bool, two: bool}
    when: (one or first < n) and (two or second < n)
    steps:
      - reward: set_up * (one or two) + part * (one + two)
        next: {first: 0 if one else first, second: 0 if two else second}
      - draw:
          wear: gamma(1.5, 0.6, levels)
        reward: failure * (first + wear >= n)
        next:
          first: min(first + wear, n)
      - draw:
          wear: gamma(0.8, 1.5, levels)
        reward: failure * (second + wear >= n)
        next:
          second: min(second + wear, n)

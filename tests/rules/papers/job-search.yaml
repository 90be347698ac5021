kind: rules
description: Take a wage for ever or wait for another offer, drawn from a beta-binomial (McCall, 1970).
discount: 0.99
params:
  n: 50
  a: 200
  b: 100
  benefit: 25
  wages: linspace(10, 60, n + 1)
  odds: '[comb(n, k) * prod(range(a, a + k)) * prod(range(b, b + n - k)) for k in range(n + 1)]'
variables: {offer: 0..n}
actions:
  accept:
    reward: wages[offer] / (1 - 0.99)
    end: true
  wait:
    draw:
      new: weighted(odds)
    reward: benefit
    next: {offer: new}

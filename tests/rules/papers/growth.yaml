kind: rules
description: Stochastic growth with log utility and full depreciation (Brock and Mirman, 1972).
discount: 0.95
params:
  alpha: 0.36
  n: 200
  m: 7
  capital: linspace(0.1, 0.32, n)
  shocks: linspace(-0.1, 0.1, m)
variables: {z: 0..m - 1, k: capital}
let:
  output: exp(shocks[z]) * k ** alpha
actions:
  keep:
    args: {saved: capital}
    when: saved < output
    draw:
      next_z: normal(0.9 * shocks[z], 0.02, shocks)
    reward: log(output - saved)
    next: {k: saved, z: next_z}

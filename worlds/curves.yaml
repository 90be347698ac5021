kind: constraints
description: >
  Where a cubic meets a logarithm, under an exponential. There are two such points, and one is a corner of the ranges.
variables: {x1: 0..2, x2: 0..2}
constraints:
  - x1 == x2 ** 3
  - x1 == log(x2 + 1)
  - x1 <= exp(x2) - 1

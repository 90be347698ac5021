# Real variables, with equations and inequalities that must all hold. Solve it with `mdp constraints`.
kind: constraints
description: Where a line crosses a circle, above the axis.
params:                    # change one with --set radius=3
  radius: 2
variables:                 # each takes any real value in its range, the ends included
  x: -10..10
  y: -10..10
constraints:
  - x ** 2 + y ** 2 == radius ** 2
  - y == x + 1
  - y > 0

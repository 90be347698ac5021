# Q as a weighted sum of features. Try it with: mdp learn blackjack --features THIS_FILE
kind: features
description: Straight lines for the two actions of blackjack.
actions:                   # optional: attributes for the expressions below
  stop: {risky: false}
  draw: {risky: true}
features:                  # expressions of state, action, attributes and a rules world's variables
  banked: (action == stop) * total / 21
  hope:
    value: risky
    weight: 10             # where it starts; 0 by default
  danger: risky * max(total - 11, 0) / 10

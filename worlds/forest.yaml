kind: rules
description: Cut a forest for its wood, or let it grow old for its wildlife and risk a fire (the MDP toolbox's example).
discount: 0.9
params: {ages: 3, fire: 0.1, wildlife: 4, old_wood: 2, oldest: ages - 1}
variables:
  age: 0..oldest
actions:
  wait:
    draw:
      burns: bernoulli(fire)
    reward: wildlife if age == oldest else 0
    next:
      age: 0 if burns else min(age + 1, oldest)
  cut:
    reward: old_wood if age == oldest else 1 if age > 0 else 0
    next: {age: 0}

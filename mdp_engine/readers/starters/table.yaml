# A world as a table: its states, their actions, and where each action may lead.
kind: table
description: A machine that wears out.
params:                    # change one with --set repair_cost=8
  repair_cost: 5
discount: 0.9              # 1 if left out
start: good                # or {good: 1/2, worn: 1/2}
states:
  good:
    actions:
      run: {to: {good: 0.8, worn: 0.2}, reward: 3}
  worn:
    reward: -0.5           # R(s): paid for each step spent here
    actions:
      run:                 # a list, where outcomes differ in reward
        - {to: worn, p: 2/3, reward: 2}
        - {to: broken, p: 1/3, reward: 0}
      repair: {to: good, reward: -repair_cost}
      sell: {end: true, reward: 10}    # ends the episode
  broken: {terminal: true, reward: -2}
